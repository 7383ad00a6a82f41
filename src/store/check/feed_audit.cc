#include <map>

#include "model/item.h"
#include "store/changes/change_row.h"
#include "store/changes/feed_state.h"
#include "store/check/audit.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFeedsPart = "the change feeds";

Status CheckStoredChange(engine::Reader& reader, std::string_view key, std::string_view row) {
  const std::optional<ChangeKey> parsed = ChangeKey::Parse(key);
  if (parsed && parsed->slice >= kImageSlices) return {};
  StoredChange stored;
  SHEAF_TRY(stored.Decode(key, row));
  SHEAF_TRY(stored.LoadImages(reader));
  for (const std::string_view image : {stored.change().old_image, stored.change().new_image}) {
    ItemView item;
    if (!image.empty()) SHEAF_TRY(DecodeRecord(image, item));
  }
  return {};
}

// What lies at or below the floor is being trimmed, and may lack its images.
Status AuditChangesOf(Audit& audit, std::uint64_t table) {
  const Result<std::optional<FeedState>> state = ReadFeedState(audit.reader, table);
  if (!state) return state.error().code == Code::kStorage ? Status() : Fail(state.error());
  if (!*state) {
    audit.Leftover(audit.PathOf(table), "it has changes, and no feed");
    return {};
  }
  return audit.Walk("the change feed of " + audit.PathOf(table), RangeOf(Space::kChanges, table),
                    [&](std::string_view key, std::string_view row) -> Status {
                      const std::optional<ChangeKey> parsed = ChangeKey::Parse(key);
                      if (parsed && parsed->stamp <= (*state)->floor) return {};
                      Status checked = CheckStoredChange(audit.reader, key, row);
                      if (checked || checked.error().code != Code::kStorage || !audit.has_moved())
                        return checked;
                      audit.suspects.emplace_back([table, key = std::string(key)](Audit& fresh) {
                        return fresh.Walk("the change feed of " + fresh.PathOf(table),
                                          {key, After(key)},
                                          [&](std::string_view same, std::string_view current) {
                                            return CheckStoredChange(fresh.reader, same, current);
                                          });
                      });
                      return {};
                    });
}

}  // namespace

Status AuditFeedStates(Audit& audit) {
  std::map<std::uint64_t, std::int64_t> kept_for;
  SHEAF_TRY(audit.Walk(kFeedsPart, FeedStateRows(),
                       [&](std::string_view key, std::string_view row) -> Status {
                         SHEAF_ASSIGN(const FeedState state, DecodeFeedState(row));
                         const std::uint64_t table = TableOfFeedState(key);
                         kept_for[table] = state.keep_seconds;
                         if (state.keep_seconds != 0 && !audit.places.contains(table)) {
                           audit.Leftover(audit.PathOf(table), "its change feed outlasts it");
                         }
                         return {};
                       }));
  if (!audit.is_complete) return {};
  for (const auto& [id, place] : audit.places) {
    const std::optional<FeedDef>& feed = place.directory.definition.feed;
    if (!place.is_dropped && kept_for[id] != (feed ? feed->keep_seconds : 0)) {
      audit.Damage(audit.PathOf(id), "the state of its change feed is missing or wrong");
    }
  }
  return {};
}

Status AuditChanges(Audit& audit) {
  std::vector<std::uint64_t> tables;
  SHEAF_TRY(audit.ForEachId(kFeedsPart, Space::kChanges, [&](std::uint64_t table) {
    if (table != 0) tables.push_back(table);
  }));
  for (const std::uint64_t table : tables) SHEAF_TRY(AuditChangesOf(audit, table));
  return {};
}

}  // namespace sheaf::store

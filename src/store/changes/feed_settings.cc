#include "store/changes/feed_settings.h"

#include "base/hash.h"
#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory_change.h"
#include "store/changes/feed_state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kMostClosedFeeds = 64;
constexpr Nanos kLeastFeedGap = kNanosPerSecond / 1000;

Result<std::optional<FeedSetting>> SettingAfter(const Table& table, const FeedUpdate& update) {
  if (!table.path.is_container() && IsPartitionName(table.path.name())) {
    return Invalid("{} is a partition, whose changes go to its table's feed; set that on the table",
                   Quote(table.path.text()));
  }
  if (table.definition.stream && update.images) {
    return Invalid("{} is a stream, which needs no feed; read it with GetRecords",
                   Quote(table.path.text()));
  }
  std::optional<FeedSetting> setting = table.definition.feed;
  if (update.turns_off) setting.reset();
  if (update.images) (setting ? *setting : setting.emplace()).images = *update.images;
  if (!update.keep_seconds) return setting;
  if (!setting) {
    return Invalid("the change feed of {} would be off, and keep nothing; turn it on as well",
                   Quote(table.path.text()));
  }
  setting->keep_seconds = *update.keep_seconds;
  return setting;
}

}  // namespace

Status CheckFeedUpdate(Session& session, PathView path, const FeedUpdate& update) {
  SHEAF_ASSIGN(const Table table, FindTable(session, path));
  SHEAF_TRY(SettingAfter(table, update));
  return {};
}

Status UpdateFeed(Session& session, PathView path, const FeedUpdate& update) {
  // Closing the gate holds up every request, and programs set their feeds each time they start.
  SHEAF_ASSIGN(const Table table, FindTable(session, path));
  SHEAF_ASSIGN(const std::optional<FeedSetting> wanted, SettingAfter(table, update));
  if (wanted == std::optional<FeedSetting>(table.definition.feed)) {
    return MakeDirectory(session, path);
  }
  Status changed =
      Redefine(session, path, [&](CatalogWriter& catalog, DirectoryEntry& entry) -> Status {
        SHEAF_ASSIGN(const std::optional<FeedSetting> setting, SettingAfter(entry, update));
        SHEAF_TRY(session.RequireFormat(2));
        return ApplyFeed(catalog.transaction(), entry.directory, setting);
      });
  return Audited(session, std::move(changed),
                 {.action = "redefine", .target = path.text(), .detail = "change feed"});
}

Status ApplyFeed(engine::Transaction& transaction, Directory& directory,
                 std::optional<FeedSetting> setting) {
  std::optional<FeedDef>& feed = directory.definition.feed;
  // A directory that takes a new id brings along a setting, and no feed.
  const bool was_on = feed && feed->table == directory.id;
  Nanos began = was_on ? feed->began : 0;
  feed.reset();
  if (!was_on && !setting) return {};
  Result<std::optional<FeedState>> stored = ReadFeedState(transaction, directory.id);
  // Turning it off and on replaces a damaged state.
  if (!stored && (setting || stored.error().code != Code::kStorage)) return Fail(stored.error());
  FeedState state = stored.value_or(std::nullopt).value_or(FeedState());
  if (!setting) {
    transaction.Announce({directory.id});
    directory.definition.closed_feeds = nullptr;
    state = {};
    SHEAF_ASSIGN(state.floor, transaction.Stamp());
  } else {
    if (!was_on) {
      using enum FeedState::FloorCause;
      state = {.floor = state.floor,
               .floor_cause = state.floor_cause == kClosed ? kClosed : kTurnedOn,
               .history = RandomNumber()};
      SHEAF_ASSIGN(began, transaction.Stamp());
      if (const ClosedFeeds& closed = directory.definition.closed_feeds;
          closed && !closed->empty()) {
        began = std::max(began, closed->back().began + kLeastFeedGap);
      }
    }
    state.keep_seconds = setting->keep_seconds;
    feed = FeedDef{*setting, directory.id, 0, began};
  }
  PutFeedState(transaction, directory.id, state);
  return {};
}

Status CloseFeed(engine::Transaction& transaction, Directory& directory) {
  TableDef& definition = directory.definition;
  if (!definition.feed) return {};
  SHEAF_ASSIGN(const std::optional<FeedState> open, ReadFeedState(transaction, directory.id));
  if (!open) return ApplyFeed(transaction, directory, std::nullopt);
  FeedState closed{.floor_cause = FeedState::FloorCause::kClosed};
  transaction.Announce({directory.id});
  SHEAF_ASSIGN(closed.floor, transaction.Stamp(open->floor));
  PutFeedState(transaction, directory.id, closed);

  // Any other cause means that trimming has gone past the earlier periods.
  std::vector<FeedPeriod> periods;
  if (definition.closed_feeds != nullptr && open->floor_cause == FeedState::FloorCause::kClosed) {
    periods = *definition.closed_feeds;
  }
  if (periods.size() >= kMostClosedFeeds) periods.erase(periods.begin());
  periods.push_back({definition.feed->began, open->floor, closed.floor, definition.feed->images});
  definition.closed_feeds = std::make_shared<const std::vector<FeedPeriod>>(std::move(periods));
  definition.feed.reset();
  return {};
}

}  // namespace sheaf::store

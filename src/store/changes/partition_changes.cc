#include "store/changes/partition_changes.h"

#include <string>
#include <utility>
#include <vector>

#include "store/catalog/catalog.h"
#include "store/changes/feed_state.h"
#include "store/changes/history.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

bool IsInFeedOfTable(const Table& partition) {
  return partition.definition.feed && partition.definition.feed->depth > 0;
}

// The items of an arriving partition, and of those inside it.
class Arrival {
 public:
  Arrival(Session& session, engine::Transaction& transaction)
      : session_(session), transaction_(transaction) {}

  // Reads them, until they are past the limits.
  Status Gather(PathView path, std::uint64_t id, const FeedDef& feed, KeyRule keys) {
    const auto rule = std::make_shared<const KeyRule>(std::move(keys));
    ++count_;
    Level& level = levels_.emplace_back(Level{Path(path), {.id = id}});
    level.table.definition.keys = rule;
    level.table.definition.feed = feed;
    SHEAF_TRY(GatherItems(level));

    const engine::KeyRange entries = EntriesOf(id);
    std::string buffer;
    return transaction_.ForEach(
        entries, [&](std::string_view key, std::string_view row) -> Result<bool> {
          const std::string_view name = NameOfOrderKey(key.substr(entries.begin.size()), buffer);
          if (!fits() || !IsPartitionName(name)) return fits();
          SHEAF_ASSIGN(const Directory child, DecodeDirectory(row));
          Path below(path);
          SHEAF_TRY(below.AppendName(name));
          SHEAF_ASSIGN(KeyRule inner, RuleOfPartition(*rule, name));
          SHEAF_TRY(Gather(below, child.id, *FeedOfPartition(feed), std::move(inner)));
          return true;
        });
  }

  bool fits() const { return count_ <= limits::kArrivingItems && bytes_ <= limits::kArrivingBytes; }

  Status Record() {
    Nanos first_stamp = 0;
    for (Level& level : levels_) {
      level.table.path = level.path;
      for (const auto& [key, record] : level.items) {
        const std::string name = level.table.codec().NameOfKey(key.bytes());
        if (IsSchemaFile(name)) continue;
        SHEAF_ASSIGN(const Nanos stamp, transaction_.Stamp());
        if (first_stamp == 0) first_stamp = stamp;
        session_.state().changes.Record(
            transaction_, level.table, key,
            {.stamp = stamp, .transaction = first_stamp, .name = name, .new_image = record});
      }
    }
    return {};
  }

 private:
  struct Level {
    Path path;
    Table table;
    std::vector<std::pair<ItemKey, std::string>> items;
  };

  Status GatherItems(Level& level) {
    const Nanos now = session_.store().Now();
    return transaction_.ForEach(RangeOf(Space::kItems, level.table.id),
                                [&](std::string_view key, std::string_view row) -> Result<bool> {
                                  if (!IsItemKey(key)) return true;
                                  ++count_;
                                  bytes_ += SizeOfRecord(row);
                                  ItemHeader header;
                                  SHEAF_TRY(DecodeRowHeader(row, header));
                                  if (!fits() || header.ExpiredAt(now)) return fits();
                                  auto& [item, record] =
                                      level.items.emplace_back(ItemKey::OfRow(key), row);
                                  if (IsContinued(row))
                                    SHEAF_TRY(CompleteRecord(transaction_, item, record));
                                  return true;
                                });
  }

  Session& session_;
  engine::Transaction& transaction_;
  std::vector<Level> levels_;
  std::size_t count_ = 0;  // Of directories and items.
  std::size_t bytes_ = 0;
};

Status StartAfresh(engine::Transaction& transaction, std::uint64_t table) {
  SHEAF_ASSIGN(std::optional<FeedState> state, ReadFeedState(transaction, table));
  if (!state) return Fail(Code::kStorage, "the state of a change feed is missing");
  SHEAF_ASSIGN(state->floor, transaction.Stamp());
  state->floor_cause = FeedState::FloorCause::kLargePartition;
  PutFeedState(transaction, table, *state);
  return {};
}

}  // namespace

Status RecordDeparture(Session& session, engine::Transaction& transaction, const Table& partition) {
  if (!IsInFeedOfTable(partition)) return {};
  SHEAF_TRY(session.state().changes.RecordDrop(transaction, partition));
  return NoteBreak(transaction, partition.definition, FeedState::Break::kPartition);
}

Status RecordArrival(Session& session, engine::Transaction& transaction, const Table& place,
                     std::uint64_t directory) {
  if (!IsInFeedOfTable(place)) return {};
  const FeedDef& feed = *place.definition.feed;
  transaction.Announce({feed.table});
  Arrival arrival(session, transaction);
  SHEAF_TRY(arrival.Gather(place.path, directory, feed, place.definition.key_rule()));
  SHEAF_TRY(arrival.fits() ? arrival.Record() : StartAfresh(transaction, feed.table));
  return NoteBreak(transaction, place.definition, FeedState::Break::kPartition);
}

}  // namespace sheaf::store

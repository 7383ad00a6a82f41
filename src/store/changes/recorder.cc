#include "store/changes/recorder.h"

#include "base/bytes.h"

namespace sheaf::store {
namespace {

// What a change takes besides its images, for an item with a usual name.
constexpr std::size_t kBytesPerChange = 64;

std::uint8_t SliceOfItem(const ItemKey& item) { return item.bytes()[kTableBytes]; }

std::string_view PathBelowOwner(const Table& partition) {
  return partition.path.text().substr(OwnerOfFeed(partition).text().size() + 1);
}

}  // namespace

PathView OwnerOfFeed(const Table& table) {
  PathView path = table.path;
  for (std::uint32_t level = 0; level < table.definition.feed->depth; ++level) path = path.parent();
  return path;
}

void ChangeRecorder::Announce(engine::Transaction& transaction, const FeedDef& feed,
                              const ItemKey& item) {
  transaction.Announce({feed.table, std::uint64_t{1} << SliceOfItem(item) % kSlices});
}

std::size_t ChangeRecorder::BytesToKeep(const FeedDef& feed, std::size_t old_bytes,
                                        std::size_t new_bytes) {
  return kBytesPerChange + (feed.keeps_old() ? old_bytes : 0) + (feed.keeps_new() ? new_bytes : 0);
}

void ChangeRecorder::Record(engine::Transaction& transaction, const Table& table,
                            const ItemKey& item, ChangeRow change) {
  const FeedDef& feed = *table.definition.feed;
  const KeyRule& rule = table.definition.key_rule();
  change.item_slice = SliceOfItem(item) % kSlices;
  change.old_image =
      feed.keeps_old() ? AsRead(rule, change.name, change.old_image, old_image_) : "";
  change.new_image =
      feed.keeps_new() ? AsRead(rule, change.name, change.new_image, new_image_) : "";
  if (feed.depth > 0) {
    change.name = name_.assign(PathBelowOwner(table)).append(1, '/').append(change.name);
  }
  writer_.Append(transaction, feed.table, spreads_ ? change.item_slice : kCommonSlice, change);
  ++count_;
}

Status ChangeRecorder::RecordDrop(engine::Transaction& transaction, const Table& partition) {
  const std::uint64_t table = partition.definition.feed->table;
  transaction.Announce({table});
  SHEAF_ASSIGN(const Nanos stamp, transaction.Stamp());
  writer_.Append(transaction, table, kCommonSlice,
                 {.kind = ChangeKind::kDrop,
                  .stamp = stamp,
                  .transaction = stamp,
                  .name = PathBelowOwner(partition)});
  return {};
}

// The schema may have changed by the time the change is read, so its keys are completed now.
std::string_view ChangeRecorder::AsRead(const KeyRule& rule, std::string_view name,
                                        std::string_view record, std::string& buffer) {
  ItemView item{.name = name};
  if (record.empty() || !rule.derives_attributes() || !DecodeRecord(record, item)) return record;
  const char* const stored = item.attributes.encoded().data();
  keys_.Complete(rule, item);
  if (item.attributes.encoded().data() == stored) return record;
  EncodeRecord(item.header, item.attributes.encoded(), buffer);
  return buffer;
}

void ChangeRecorder::Recycle() {
  keys_.Recycle();
  sheaf::Recycle(old_image_);
  sheaf::Recycle(new_image_);
}

}  // namespace sheaf::store

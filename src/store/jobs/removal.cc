#include "store/jobs/removal.h"

#include "base/log.h"
#include "base/text.h"
#include "store/catalog/directory.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kRowsPerRemoval = 128;
constexpr std::size_t kBytesPerRemoval = 4 * limits::kMiB;

void LogDamaged(std::string_view key, const Error& error) {
  LogError(fmt::format("passing over a damaged item in the row group {}: {}. Run `sheaf check`",
                       Quote(LabelOf(key)), error.detail));
}

}  // namespace

bool DecodeOrLog(std::string_view key, std::string_view row, ItemHeader& header) {
  const Status decoded = DecodeRowHeader(row, header);
  if (!decoded) LogDamaged(key, decoded.error());
  return decoded.has_value();
}

Status Removal::Add(std::string_view key, std::size_t record_bytes) {
  keys_.push_back(ItemKey::OfRow(key));
  bytes_ += record_bytes;
  return keys_.size() < kRowsPerRemoval && bytes_ < kBytesPerRemoval ? Status() : Flush();
}

Status Removal::Flush() {
  if (keys_.empty()) return {};
  const Stopwatch stopwatch;
  const std::vector<ItemKey> keys = std::exchange(keys_, {});
  bytes_ = 0;
  Status removed = Remove(keys);
  session_.Recycle();
  time_spent_ += stopwatch.elapsed();
  return removed;
}

Status Removal::Remove(std::span<const ItemKey> keys) {
  std::vector<std::string_view> groups;
  groups.reserve(keys.size());
  for (const ItemKey& key : keys) groups.push_back(key.group());
  const Nanos now = session_.store().Now();
  SHEAF_TRY(session_.engine().Transact(groups, [&](engine::Transaction& transaction) -> Status {
    SHEAF_TRY(transaction.Prefetch(keys.size(), [&](std::size_t i) { return keys[i].bytes(); }));
    EditLocks locks;
    Committer committer(session_, transaction, locks);
    const auto admit = [&](std::size_t bytes) { return committer.AdmitRecord(bytes); };
    StoredItem& item = session_.state().item;
    for (const ItemKey& key : keys) {
      item.key = key;
      if (Status loaded = LoadItem(transaction, now, admit, item); !loaded) {
        if (loaded.error().code != Code::kStorage) return loaded;
        LogDamaged(key.bytes(), loaded.error());
      } else if (cause_ == Cause::kDrop || !item.live) {
        Table table{.container = ContainerOf(key.table()), .id = key.table()};
        SHEAF_TRY(committer.Commit(table, item, nullptr, cause_));
      }
    }
    return {};
  }));
  PublishChanges(session_);
  return {};
}

}  // namespace sheaf::store

#include "store/jobs/removal.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "store/catalog/directory.h"
#include "store/catalog/directory_finder.h"
#include "store/items/run_edit.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kRowsPerRemoval = 128;
constexpr std::size_t kBytesPerRemoval = 4 * limits::kMiB;

}  // namespace

void LogDamagedItem(std::string_view key, const Error& error) {
  LogError(fmt::format("passing over a damaged item in the row group {}: {}. Run `sheaf check`",
                       Quote(LabelOf(key)), error.detail));
}

bool DecodeOrLog(std::string_view key, std::string_view row, ItemHeader& header) {
  const Status decoded = DecodeRowHeader(row, header);
  if (!decoded) LogDamagedItem(key, decoded.error());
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
  std::vector<ItemKey> keys = std::exchange(keys_, {});
  std::ranges::sort(keys, {}, &ItemKey::bytes);
  bytes_ = 0;
  Status removed = Remove(keys);
  session_.Recycle();
  time_spent_ += stopwatch.elapsed();
  return removed;
}

Status Removal::Remove(std::span<const ItemKey> keys) {
  if (cause_ == Cause::kDrop) return RemoveDropped(keys);
  while (!keys.empty()) {
    const std::size_t count =
        std::ranges::upper_bound(keys, keys.front().table(), {}, &ItemKey::table) - keys.begin();
    SHEAF_TRY(RemoveExpired(keys.first(count)));
    keys = keys.subspan(count);
  }
  return {};
}

Status Removal::RemoveDropped(std::span<const ItemKey> keys) {
  std::vector<std::string_view> groups;
  groups.reserve(keys.size());
  for (const ItemKey& key : keys) groups.push_back(key.group());
  Table table{.container = ContainerOf(keys.front().table()), .id = keys.front().table()};
  // A moment must see a file go together with its other rows.
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session_.PassGate());
  SHEAF_TRY(session_.engine().Transact(groups, [&](engine::Transaction& transaction) {
    EditLocks locks;
    Committer committer(session_, transaction, locks);
    return Commit(committer, transaction, table, keys);
  }));
  PublishChanges(session_);
  return {};
}

// It follows the table's definition as a request does. A dropped table keeps its items.
Status Removal::RemoveExpired(std::span<const ItemKey> keys) {
  const std::uint64_t id = keys.front().table();
  Path path;
  Table table;
  const auto name_groups = [&](GroupSet& groups) {
    for (const ItemKey& key : keys) groups.Add(key.group());
    return Status();
  };
  while (true) {
    {
      SHEAF_ASSIGN(const engine::Gate::Hold hold, session_.PassGate());
      SHEAF_ASSIGN(table, ResolveById(session_, id, path));
    }
    if (!table.exists()) return {};
    Status removed = RunEdit(session_, {&table, 1}, name_groups, [&](Edit& edit) {
      return table.id == id ? Commit(edit.committer(), edit.transaction(), table, keys)
                            : Fail(Code::kGone);
    });
    if (removed || removed.error().code != Code::kGone) return removed;
  }
}

Status Removal::Commit(Committer& committer, engine::Transaction& transaction, Table& table,
                       std::span<const ItemKey> keys) {
  SHEAF_TRY(transaction.Prefetch(keys.size(), [&](std::size_t i) { return keys[i].bytes(); }));
  const auto admit = [&](std::size_t bytes) { return committer.AdmitRecord(bytes); };
  const Nanos now = session_.store().Now();
  StoredItem& item = session_.state().item;
  const auto is_due = [&] {
    const std::string_view attribute = table.definition.expiry_attribute();
    const Nanos due = attribute.empty() ? 0 : DueTimeOf(item.view.attributes, attribute, now);
    return due != 0 && due <= now;
  };
  NameBuffer name;
  for (const ItemKey& key : keys) {
    item.key = key;
    table.codec().DecodeName(key.bytes(), name, item.view);
    if (Status loaded = LoadItem(transaction, now, admit, item); !loaded) {
      if (loaded.error().code != Code::kStorage) return loaded;
      LogDamagedItem(key.bytes(), loaded.error());
    } else if (cause_ == Cause::kDrop || !item.live || is_due()) {
      SHEAF_TRY(committer.Commit(table, item, nullptr, cause_));
    }
  }
  return {};
}

}  // namespace sheaf::store

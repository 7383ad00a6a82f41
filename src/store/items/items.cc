#include "store/items/items.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "store/items/edit.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// A batch goes to the engine in pieces that are large enough to share the cost of a commit, and
// small enough that nobody waits long for their groups.
constexpr std::size_t kWritesPerCommit = 128;
constexpr std::size_t kBytesPerCommit = 4 * limits::kMiB;
constexpr std::size_t kReadsPerFetch = 256;

Status PrefetchItems(Session& session, engine::PointReader& reader, const Table& table,
                     std::size_t count, engine::PointReader::KeyAt name_at) {
  if (!table.exists) return {};
  std::string& key = session.buffers.item.key;
  return reader.Prefetch(count, [&](std::size_t index) -> std::string_view {
    SetItemKey(key, table.directory.id, name_at(index));
    return key;
  });
}

Result<const ItemView*> ReadLatest(Session& session, const Table& table, std::string_view name,
                                   Nanos now) {
  if (!table.exists) return nullptr;
  StoredItem& item = session.buffers.item;
  SetItemKey(item.key, table.directory.id, name);
  SHEAF_TRY(LoadLatestItem(session.engine(), session.mode(), now, item));
  item.view.name = name;
  item.view.directory_inode = InodeOfDirectory(table.directory.id);
  return item.IfLive();
}

// Applies some writes from the first of `order`, in one commit, and returns how many.
Result<std::size_t> WriteSome(Session& session, Table& table, std::span<const NamedWrite> writes,
                              std::span<const std::size_t> order, std::vector<Status>& outcomes) {
  std::vector<GroupRef> groups;
  for (const std::size_t index : order) {
    const GroupRef group{0, ShardingKeyOf(writes[index].name)};
    if (groups.empty() || groups.back() != group) groups.push_back(group);
  }
  std::size_t applied = 0;
  SHEAF_TRY(RunEdit(session, {&table, 1}, groups, [&](Edit& edit) -> Status {
    SHEAF_TRY(PrefetchItems(session, edit.transaction(), table, order.size(),
                            [&](std::size_t i) { return writes[order[i]].name; }));
    for (applied = 0; applied < order.size(); ++applied) {
      if (edit.written_bytes() > kBytesPerCommit || edit.needs_catalog()) break;
      const std::size_t index = order[applied];
      Result<Nanos> written = edit.Apply(table, writes[index].name, writes[index].write);
      if (!written && written.error().code == Code::kStorage) return Fail(written.error());
      outcomes[index] = written ? Status() : Fail(std::move(written.error()));
    }
    return {};
  }));
  return applied;
}

}  // namespace

Result<const ItemView*> GetItem(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  Table table{path.parent()};
  SHEAF_TRY(Resolve(session, session.engine().steady(), table));
  SHEAF_ASSIGN(const ItemView* const item,
               ReadLatest(session, table, path.name(), session.store().Now()));
  if (item == nullptr) return Fail(Code::kNotFound);
  return item;
}

Status GetBatch(Session& session, PathView path, std::span<const std::string_view> names,
                absl::FunctionRef<Status(const ItemView*)> visit) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine().steady(), table));
  const Nanos now = session.store().Now();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i % kReadsPerFetch == 0) {
      SHEAF_TRY(PrefetchItems(session, session.engine(), table,
                              std::min(kReadsPerFetch, names.size() - i),
                              [&](std::size_t ahead) { return names[i + ahead]; }));
    }
    SHEAF_ASSIGN(const ItemView* const item, ReadLatest(session, table, names[i], now));
    SHEAF_TRY(visit(item));
  }
  return {};
}

Result<Nanos> WriteItem(Session& session, PathView path, const Write& write) {
  Table table{path.parent()};
  const GroupRef group{0, ShardingKeyOf(path.name())};
  Nanos mtime = 0;
  SHEAF_TRY(RunEdit(session, {&table, 1}, {&group, 1}, [&](Edit& edit) -> Status {
    SHEAF_ASSIGN(mtime, edit.Apply(table, path.name(), write));
    return {};
  }));
  return mtime;
}

void SortByKey(std::span<std::size_t> indexes,
               absl::FunctionRef<std::string_view(std::size_t)> name_of) {
  std::vector<std::tuple<char, std::string_view, std::size_t>> keys;
  keys.reserve(indexes.size());
  for (const std::size_t index : indexes) {
    const std::string_view name = name_of(index);
    keys.emplace_back(SliceOf(ShardingKeyOf(name)), name, index);
  }
  if (std::ranges::is_sorted(keys)) return;
  std::ranges::sort(keys);
  for (std::size_t i = 0; i < keys.size(); ++i) indexes[i] = std::get<2>(keys[i]);
}

Result<std::vector<Status>> WriteBatch(Session& session, PathView path,
                                       std::span<const NamedWrite> writes) {
  SHEAF_TRY(session.RequireBlocking());
  Table table{path};
  std::vector<Status> outcomes(writes.size());
  std::vector<std::size_t> order(writes.size());
  std::iota(order.begin(), order.end(), 0);
  SortByKey(order, [&](std::size_t index) { return writes[index].name; });
  std::span<const std::size_t> rest = order;
  do {
    const Result<std::size_t> applied = WriteSome(
        session, table, writes, rest.first(std::min(rest.size(), kWritesPerCommit)), outcomes);
    if (!applied) {
      if (rest.size() == order.size()) return Fail(applied.error());
      for (const std::size_t index : rest) outcomes[index] = Fail(applied.error());
      break;
    }
    rest = rest.subspan(*applied);
  } while (!rest.empty());
  return outcomes;
}

Status RenameItem(Session& session, PathView from, PathView to, bool overwrite) {
  std::array tables = {Table{from.parent()}, Table{to.parent()}};
  const std::size_t target = from.parent() == to.parent() ? 0 : 1;
  const std::array groups = {GroupRef{0, ShardingKeyOf(from.name())},
                             GroupRef{target, ShardingKeyOf(to.name())}};
  return RunEdit(session, std::span(tables).first(target + 1), groups, [&](Edit& edit) -> Status {
    if (!overwrite) {
      SHEAF_ASSIGN(const ItemView* const source, edit.Load(tables[0], from.name()));
      if (source == nullptr) return Fail(Code::kNotFound);
      SHEAF_ASSIGN(const ItemView* const item, edit.Load(tables[target], to.name()));
      Table directory{to};
      SHEAF_TRY(Resolve(session, edit.transaction(), directory));
      if (item != nullptr || directory.exists) return Fail(Code::kItemExists);
    }
    return edit.Move(tables[0], from.name(), tables[target], to.name());
  });
}

}  // namespace sheaf::store

#include "store/items.h"

#include <array>

#include "store/edit.h"
#include "store/keys.h"

namespace sheaf::store {
namespace {

// A batch goes to the engine in pieces that are large enough to share the cost of a commit, and
// small enough that nobody waits long for their groups.
constexpr std::size_t kWritesPerCommit = 128;
constexpr std::size_t kBytesPerCommit = 4 * limits::kMiB;

Result<const ItemView*> ReadLatest(Session& session, const Table& table, std::string_view name,
                                   Nanos now) {
  if (!table.exists) return nullptr;
  StoredItem& item = session.buffers.item;
  SetItemKey(item.key, table.directory.id, name);
  SHEAF_TRY(LoadLatestItem(session.engine(), session.pace(), now, item));
  item.view.name = name;
  item.view.directory_inode = InodeOfDirectory(table.directory.id);
  return item.IfLive();
}

// Applies some of `writes` from the first, in one commit, and appends their outcomes.
Status WriteSome(Session& session, Table& table, std::span<const NamedWrite> writes,
                 std::vector<Status>& outcomes) {
  std::vector<GroupRef> groups;
  groups.reserve(writes.size());
  for (const NamedWrite& write : writes) groups.push_back({0, ShardingKeyOf(write.name)});
  const std::size_t earlier = outcomes.size();
  Status committed = RunEdit(session, {&table, 1}, groups, [&](Edit& edit) -> Status {
    outcomes.resize(earlier);
    for (const auto& [name, write] : writes) {
      if (edit.written_bytes() > kBytesPerCommit || edit.needs_catalog()) break;
      Result<Nanos> written = edit.Apply(table, name, write);
      if (!written && written.error().code == Code::kStorage) return Fail(written.error());
      outcomes.push_back(written ? Status() : Fail(std::move(written.error())));
    }
    return {};
  });
  if (!committed) outcomes.resize(earlier);
  return committed;
}

}  // namespace

Result<const ItemView*> GetItem(Session& session, PathView path) {
  SHEAF_ASSIGN(const PathGate::Hold hold, session.store().gate().Pass(session.pace()));
  Table table{path.parent()};
  SHEAF_TRY(Resolve(session, session.engine(), table));
  SHEAF_ASSIGN(const ItemView* const item,
               ReadLatest(session, table, path.name(), session.store().Now()));
  if (item == nullptr) return Fail(Code::kNotFound);
  return item;
}

Status GetBatch(Session& session, PathView path, std::span<const std::string_view> names,
                absl::FunctionRef<Status(const ItemView*)> visit) {
  SHEAF_ASSIGN(const PathGate::Hold hold, session.store().gate().Pass(session.pace()));
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine(), table));
  const Nanos now = session.store().Now();
  for (const std::string_view name : names) {
    SHEAF_ASSIGN(const ItemView* const item, ReadLatest(session, table, name, now));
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

Result<std::vector<Status>> WriteBatch(Session& session, PathView path,
                                       std::span<const NamedWrite> writes) {
  SHEAF_TRY(session.MayWait());
  Table table{path};
  std::vector<Status> outcomes;
  outcomes.reserve(writes.size());
  do {
    const std::span<const NamedWrite> rest = writes.subspan(outcomes.size());
    const Status committed =
        WriteSome(session, table, rest.first(std::min(rest.size(), kWritesPerCommit)), outcomes);
    if (!committed && outcomes.empty()) return Fail(committed.error());
    if (!committed) outcomes.resize(writes.size(), committed);
  } while (outcomes.size() < writes.size());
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

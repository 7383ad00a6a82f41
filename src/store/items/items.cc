#include "store/items/items.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "store/catalog/catalog.h"
#include "store/catalog/directories.h"
#include "store/catalog/resolve.h"
#include "store/items/row_identity.h"
#include "store/items/run_edit.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// A batch goes to the engine in pieces that are large enough to share the cost of a commit, and
// small enough that nobody waits long for their groups.
constexpr std::size_t kWritesPerCommit = 128;
constexpr std::size_t kBytesPerCommit = 4 * limits::kMiB;
constexpr std::size_t kReadsPerFetch = 256;

Status PrefetchLatest(Session& session, const Table& table, std::span<const ItemRef> items) {
  if (!table.exists()) return {};
  SessionState& state = session.state();
  return session.engine().Prefetch(items.size(), [&](std::size_t index) {
    const Status located = table.Locate(items[index], state.other_key, state.other_name);
    return located ? state.other_key.bytes() : std::string_view();
  });
}

Result<const ItemView*> ReadLatest(Session& session, const Table& table, const ItemRef& wanted,
                                   Nanos now) {
  SessionState& state = session.state();
  StoredItem& item = state.item;
  const KeyRule& rule = table.definition.key_rule();
  // A table that is missing, and whose keys are unknown, has no item of any keys.
  if (!table.exists() && !rule.key.exists() && !wanted.keys.empty()) return nullptr;
  SHEAF_TRY(table.Locate(wanted, item.key, state.name));
  if (!table.exists()) return nullptr;
  const auto admit = [&](std::size_t bytes) -> Status {
    SHEAF_TRY(session.RequireBlocking());
    return state.memory.Reserve(ItemMemory::kCopiesToRead * bytes);
  };
  SHEAF_TRY(LoadLatestItem(session.engine(), now, admit, item));
  if (!item.live) {
    SHEAF_TRY(table.CheckMissing(wanted, state.name));
    return nullptr;
  }
  state.name.ShowIn(item.view);
  item.view.directory_inode = InodeOfDirectory(table.id);
  if (rule.derives_attributes()) state.reader_keys.Complete(rule, item.view);
  const bool may_be_another = state.name.has_keys && !rule.is_declared();
  return may_be_another && !CheckSameRow(rule, state.name, item.view) ? nullptr : &item.view;
}

// Applies some writes from the first of `order`, in one commit, and returns how many.
Result<std::size_t> WriteSome(Session& session, Table& table, std::span<const NamedWrite> writes,
                              std::span<const std::size_t> order, std::vector<Status>& outcomes) {
  const auto name_groups = [&](GroupSet& groups) {
    for (const std::size_t index : order) groups.AddGroupOf(table, writes[index].item);
    return Status();
  };
  std::size_t applied = 0;
  SHEAF_TRY(RunEdit(session, {&table, 1}, name_groups, [&](Edit& edit) -> Status {
    SHEAF_TRY(edit.Prefetch(
        order.size(), [&](std::size_t i) { return std::pair(&table, writes[order[i]].item); }));
    for (applied = 0; applied < order.size() && edit.written_bytes() <= kBytesPerCommit;
         ++applied) {
      const std::size_t index = order[applied];
      Result<Nanos> written = edit.Apply(table, writes[index].item, writes[index].write);
      if (written) {
        outcomes[index] = Status();
      } else if (written.error().code == Code::kStorage || written.error().code == Code::kRestart) {
        return Fail(std::move(written.error()));
      } else {
        outcomes[index] = Fail(std::move(written.error()));
      }
    }
    return {};
  }));
  return applied;
}

}  // namespace

Result<const ItemView*> GetItem(Session& session, PathView path, const ItemRef& wanted) {
  return session.state().memory.Retry([&]() -> Result<const ItemView*> {
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
    Table table{path};
    SHEAF_TRY(Resolve(session, table));
    SHEAF_ASSIGN(const ItemView* const item,
                 ReadLatest(session, table, wanted, session.store().Now()));
    if (item == nullptr) return Fail(Code::kNotFound);
    return item;
  });
}

Status GetBatch(Session& session, PathView path, std::span<const ItemRef> items,
                absl::FunctionRef<Status(const Result<const ItemView*>&)> visit) {
  // A retry goes on with the items that are left.
  return session.state().memory.Retry([&]() -> Status {
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
    Table table{path};
    SHEAF_TRY(Resolve(session, table));
    const Nanos now = session.store().Now();
    for (std::size_t read = 0; !items.empty(); ++read, items = items.subspan(1)) {
      if (read % kReadsPerFetch == 0) {
        SHEAF_TRY(
            PrefetchLatest(session, table, items.first(std::min(kReadsPerFetch, items.size()))));
      }
      const Result<const ItemView*> item = ReadLatest(session, table, items.front(), now);
      if (!item && item.error().code != Code::kInvalidArgument) return Fail(item.error());
      SHEAF_TRY(visit(item));
    }
    return {};
  });
}

Result<Nanos> WriteItem(Session& session, PathView path, const ItemRef& item, const Write& write) {
  Nanos mtime = 0;
  SHEAF_TRY(EditItem(session, path, item, [&](Edit& edit, Table& table) -> Status {
    SHEAF_ASSIGN(mtime, edit.Apply(table, item, write));
    return {};
  }));
  return mtime;
}

Result<std::vector<Status>> WriteBatch(Session& session, PathView path,
                                       std::span<const NamedWrite> writes, bool is_sorted) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(Table table, FindTable(session, path));
  std::vector<Status> outcomes(writes.size());
  std::vector<std::size_t> order(writes.size());
  std::iota(order.begin(), order.end(), 0);
  if (!is_sorted)
    SortByKey(table.codec(), order, [&](std::size_t index) { return writes[index].item; });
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
  const std::size_t count = from.parent() == to.parent() ? 1 : 2;
  Table& source = tables.front();
  Table& target = tables[count - 1];
  const auto name_groups = [&](GroupSet& groups) {
    groups.AddGroupOf(source, from.name());
    groups.AddGroupOf(target, to.name());
    return Status();
  };
  return RunEdit(session, std::span(tables).first(count), name_groups, [&](Edit& edit) -> Status {
    if (!overwrite) {
      SHEAF_ASSIGN(const ItemView* const moved, edit.Load(source, from.name()));
      if (moved == nullptr) return Fail(Code::kNotFound);
      SHEAF_ASSIGN(const ItemView* const item, edit.Load(target, to.name()));
      DirectoryEntry directory{{to}};
      SHEAF_TRY(ReadChildEntry(edit.transaction(), target, directory));
      if (item != nullptr || directory.exists()) return Fail(Code::kItemExists);
    }
    edit.committer().DeferUniqueChecks();
    SHEAF_TRY(edit.Move(source, from.name(), target, to.name()));
    Status checked = edit.committer().CheckDeferred();
    if (!checked) checked.error().operation.reset();
    return checked;
  });
}

}  // namespace sheaf::store

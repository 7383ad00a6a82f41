#include "store/items/run_edit.h"

#include <algorithm>

#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// One try of an edit. It fails with kRestart if another is called for.
class EditAttempt {
 public:
  EditAttempt(Session& session, std::span<Table> tables, CatalogAccess& catalog)
      : session_(session),
        gate_(session.store().engine().gate()),
        tables_(tables),
        catalog_(catalog) {
    session.state().waits.hold = &hold_;
  }
  EditAttempt(const EditAttempt&) = delete;
  ~EditAttempt() { session_.state().waits.hold = nullptr; }

  Status Run(absl::FunctionRef<Status(GroupSet&)> name_groups,
             absl::FunctionRef<Status(Edit&)> body) {
    SHEAF_TRY(ResolveTables());
    SessionState& state = session_.state();
    GroupSet set(state.groups);
    SHEAF_TRY(name_groups(set));
    if (catalog_ == CatalogAccess::kHeld) set.Add(DirectoriesGroup(tables_.front().container));
    state.group_views.assign(set.groups().begin(), set.groups().end());

    SHEAF_TRY(session_.engine().Transact(state.group_views, [&](engine::Transaction& transaction) {
      return RunBody(transaction, body);
    }));
    if (catalog_ == CatalogAccess::kHeld) {
      for (const Table& table : tables_) RefreshCachedTable(session_, table);
    }
    PublishChanges(session_);
    return {};
  }

 private:
  Status ResolveTables() {
    SHEAF_ASSIGN(hold_, session_.PassGate());
    epoch_ = gate_.epoch();
    for (Table& table : tables_) SHEAF_TRY(Resolve(session_, table));
    if (catalog_ != CatalogAccess::kNone || !std::ranges::all_of(tables_, &Table::exists)) {
      catalog_ = CatalogAccess::kHeld;
      resolved_.assign(tables_.begin(), tables_.end());
    }
    return {};
  }

  Status RunBody(engine::Transaction& transaction, absl::FunctionRef<Status(Edit&)> body) {
    // The engine may run the body again, and the last run may have created tables.
    std::ranges::copy(resolved_, tables_.begin());
    if (!hold_) SHEAF_TRY(PassGateAgain());
    if (gate_.epoch() != epoch_) SHEAF_TRY(ResolveAgain());
    if (catalog_ == CatalogAccess::kHeld) SHEAF_TRY(RereadCatalog(transaction));
    Edit edit(session_, transaction, catalog_);
    return body(edit);
  }

  // For after a wait. The groups are held by now, so it must not wait again.
  Status PassGateAgain() {
    hold_ = gate_.TryPass();
    if (!hold_) return Fail(Code::kRestart);
    return {};
  }

  Status ResolveAgain() {
    for (Table& table : tables_) {
      Table current{table.path};
      SHEAF_TRY(Resolve(session_, current));
      SHEAF_TRY(Update(table, current));
    }
    return {};
  }

  Status RereadCatalog(engine::Transaction& transaction) {
    for (Table& table : tables_) {
      DirectoryEntry current{{table.path}};
      SHEAF_TRY(ReadEntry(transaction, current));
      SHEAF_TRY(Update(table, current));
    }
    return {};
  }

  // The groups that are held stay the right ones while the table's id does.
  static Status Update(Table& table, const Table& current) {
    if (current.id != table.id || current.container != table.container) return Fail(Code::kRestart);
    table = current;
    return {};
  }

  Session& session_;
  engine::Gate& gate_;
  const std::span<Table> tables_;
  CatalogAccess& catalog_;
  engine::Gate::Hold hold_;
  std::uint64_t epoch_ = 0;
  std::vector<Table> resolved_;  // Empty unless the catalog is held.
};

}  // namespace

std::string& GroupSet::Next() {
  if (size_ == groups_.size()) groups_.emplace_back();
  return groups_[size_++];
}

void GroupSet::AddGroupOf(const Table& table, std::string_view name) {
  if (!table.exists()) return;
  table.codec().SetGroup(name, Next());
  if (size_ > 1 && groups_[size_ - 1] == groups_[size_ - 2]) --size_;
}

Status RunEdit(Session& session, std::span<Table> tables,
               absl::FunctionRef<Status(GroupSet&)> name_groups,
               absl::FunctionRef<Status(Edit&)> body) {
  ItemMemory& memory = session.state().memory;
  CatalogAccess catalog = CatalogAccess::kNone;
  const bool held_memory = memory.is_held();
  Status outcome =
      memory.Retry([&] { return EditAttempt(session, tables, catalog).Run(name_groups, body); });
  // A writer that waits for its client next must not keep others from the memory.
  if (memory.is_held() && !held_memory) session.Recycle();
  return outcome;
}

Status EditItem(Session& session, PathView path, absl::FunctionRef<Status(Edit&, Table&)> body) {
  Table table{path.parent()};
  const auto name_group = [&](GroupSet& groups) {
    groups.AddGroupOf(table, path.name());
    return Status();
  };
  return RunEdit(session, {&table, 1}, name_group, [&](Edit& edit) { return body(edit, table); });
}

}  // namespace sheaf::store

#include "store/items/run_edit.h"

#include <algorithm>

#include "base/hash.h"
#include "store/access/audit_trail.h"
#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

using LockState = EditLocks::State;

// One try of an edit. It fails with kRestart if another is called for.
class EditAttempt {
 public:
  EditAttempt(Session& session, std::span<Table> tables, EditLocks& locks)
      : session_(session), gate_(session.store().engine().gate()), tables_(tables), locks_(locks) {}
  EditAttempt(const EditAttempt&) = delete;
  ~EditAttempt() { session_.state().waits.hold = nullptr; }

  Status Run(absl::FunctionRef<Status(GroupSet&)> name_groups,
             absl::FunctionRef<Status(Edit&)> body) {
    SHEAF_TRY(ResolveTables());
    SessionState& state = session_.state();
    GroupSet set(state);
    SHEAF_TRY(name_groups(set));
    if (locks_.catalog == LockState::kHeld) set.Add(DirectoriesGroup(tables_.front().container));
    for (const std::string& group : locks_.unique.BeginRun()) set.Add(group);
    state.group_views.assign(set.groups().begin(), set.groups().end());

    SHEAF_TRY(session_.engine().Transact(state.group_views, [&](engine::Transaction& transaction) {
      return RunBody(transaction, body);
    }));
    // A table that was missing is left for the next lookup, which also reads its schema.
    for (std::size_t i = 0; i < resolved_.size(); ++i) {
      if (resolved_[i].exists()) RefreshCachedTable(session_, tables_[i]);
    }
    PublishChanges(session_);
    return {};
  }

 private:
  Status ResolveTables() {
    if (locks_.closed_gate == LockState::kNone) {
      SHEAF_ASSIGN(hold_, session_.PassGate());
      session_.state().waits.hold = &hold_;
    } else {
      SHEAF_ASSIGN(hold_, session_.CloseGate());
      locks_.closed_gate = LockState::kHeld;
    }
    epoch_ = gate_.epoch();
    for (Table& table : tables_) SHEAF_TRY(Resolve(session_, table));
    if (locks_.catalog != LockState::kNone || !std::ranges::all_of(tables_, &Table::exists)) {
      locks_.catalog = LockState::kHeld;
      resolved_.assign(tables_.begin(), tables_.end());
    }
    return {};
  }

  Status RunBody(engine::Transaction& transaction, absl::FunctionRef<Status(Edit&)> body) {
    // The engine may run the body again, and the last run may have created tables.
    std::ranges::copy(resolved_, tables_.begin());
    if (!hold_) SHEAF_TRY(PassGateAgain());
    if (gate_.epoch() != epoch_) SHEAF_TRY(ResolveAgain());
    if (locks_.catalog == LockState::kHeld) SHEAF_TRY(RereadCatalog(transaction));
    Edit edit(session_, transaction, locks_);
    Status outcome = body(edit);
    if (locks_.unique.lacks_any()) return Fail(Code::kRestart);
    return outcome;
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
      SHEAF_TRY(CheckSameId(table, current));
      if (!current.definition.key_rule().NamesItemsAs(table.definition.key_rule())) {
        return Fail(Code::kRestart);
      }
      table = current;
    }
    return {};
  }

  Status RereadCatalog(engine::Transaction& transaction) {
    for (Table& table : tables_) {
      DirectoryEntry current{{table.path}};
      SHEAF_TRY(ReadEntry(transaction, current));
      SHEAF_TRY(CheckSameId(table, current));
      table.holds = current.holds;
    }
    return {};
  }

  // The groups that are held stay the right ones while the table's id and keys do.
  static Status CheckSameId(const Table& table, const Table& current) {
    if (current.id != table.id || current.container != table.container) return Fail(Code::kRestart);
    return {};
  }

  Session& session_;
  engine::Gate& gate_;
  const std::span<Table> tables_;
  EditLocks& locks_;
  engine::Gate::Hold hold_;
  std::uint64_t epoch_ = 0;
  std::vector<Table> resolved_;  // Empty unless the catalog is held.
};

// An attempt that learns which unique entries it needs gives up its groups. So those of one group
// take turns from there on, or else a busy item would have other values at each next attempt.
// Nobody waits for memory during a turn.
Status RunWithUniqueLocks(Session& session, const UniqueLocks& locks,
                          absl::FunctionRef<Status()> attempt) {
  std::unique_lock<std::mutex> turn;
  while (true) {
    Status outcome = attempt();
    if (outcome || outcome.error().code != Code::kRestart || !locks.lacks_any()) return outcome;
    const std::vector<std::string_view>& groups = session.state().group_views;
    if (turn || groups.empty()) continue;
    auto& turns = session.store().state().unique_turns;
    turn = std::unique_lock(turns[Hash(groups.front()) % turns.size()], std::try_to_lock);
    if (turn) continue;
    SHEAF_TRY(session.RequireBlocking());
    const ScopedWait wait(session.waits());
    turn.lock();
  }
}

}  // namespace

std::string& GroupSet::Next() {
  std::vector<std::string>& groups = state_.groups;
  if (size_ == groups.size()) groups.emplace_back();
  return groups[size_++];
}

std::span<const std::string> GroupSet::groups() const { return {state_.groups.data(), size_}; }

void GroupSet::AddGroupOf(const Table& table, const ItemRef& item) {
  if (!table.exists() || !table.Locate(item, state_.other_key, state_.other_name)) return;
  const std::string_view group = state_.other_key.group();
  if (size_ == 0 || groups().back() != group) Add(group);
}

void GroupSet::AddLabelled(const Table& table, std::string_view label) {
  if (table.exists()) SetSlicedGroup(Next(), Space::kItems, table.id, label);
}

Status RunEdit(Session& session, std::span<Table> tables,
               absl::FunctionRef<Status(GroupSet&)> name_groups,
               absl::FunctionRef<Status(Edit&)> body) {
  ItemMemory& memory = session.state().memory;
  EditLocks locks;
  const bool held_memory = memory.is_held();
  const auto attempt = [&] { return EditAttempt(session, tables, locks).Run(name_groups, body); };
  Status outcome = memory.Retry([&] { return RunWithUniqueLocks(session, locks.unique, attempt); });
  for (const PathView table : locks.redefined) {
    outcome = Audited(session, std::move(outcome),
                      {.action = "redefine", .target = table.text(), .detail = "schema"});
  }
  // A writer that waits for its client next must not keep others from the memory.
  if (memory.is_held() && !held_memory) session.Recycle();
  return outcome;
}

Status EditItem(Session& session, PathView path, const ItemRef& item,
                absl::FunctionRef<Status(Edit&, Table&)> body) {
  Table table{path};
  const auto name_group = [&](GroupSet& groups) {
    groups.AddGroupOf(table, item);
    return Status();
  };
  return RunEdit(session, {&table, 1}, name_group, [&](Edit& edit) { return body(edit, table); });
}

}  // namespace sheaf::store

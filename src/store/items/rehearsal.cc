#include "store/items/rehearsal.h"

#include <algorithm>
#include <map>

#include "engine/pending_writes.h"
#include "store/catalog/directories.h"
#include "store/items/edit.h"
#include "store/state.h"

namespace sheaf::store {

// A transaction that never commits.
class Rehearsal::Stage final : public engine::Transaction {
 public:
  Stage(std::unique_ptr<engine::Reader> snapshot, Nanos now)
      : snapshot_(std::move(snapshot)), stamp_(now) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    const auto write = writes_.find(key);
    if (write == writes_.end()) return snapshot_->Get(key, value);
    value.assign(write->second.value);
    return !write->second.deletes;
  }
  Status Prefetch(std::size_t count, KeyAt key_at) override {
    return snapshot_->Prefetch(count, key_at);
  }
  std::unique_ptr<engine::Cursor> Scan(engine::KeyRange range,
                                       engine::Direction direction) override {
    auto stored = snapshot_->Scan(range, direction);
    return Overlay(std::move(stored), writes_, std::move(range), direction);
  }
  void Put(std::string_view key, std::string_view value) override {
    RecordWrite(writes_, key, value, /*deletes=*/false);
  }
  void Delete(std::string_view key) override { RecordWrite(writes_, key, {}, /*deletes=*/true); }
  Result<Nanos> Stamp(Nanos above) override { return stamp_ = std::max(stamp_, above) + 1; }
  void Announce(const engine::Topic&) override {}

  // The ids that the tables which it has created would have, by their paths.
  std::map<std::string, std::uint64_t, std::less<>> created;

 private:
  const std::unique_ptr<engine::Reader> snapshot_;
  engine::PendingWrites writes_;
  Nanos stamp_;
};

Rehearsal::Rehearsal() = default;
Rehearsal::~Rehearsal() = default;

Result<std::vector<Status>> Rehearsal::WriteBatch(Session& session, PathView path,
                                                  std::span<const NamedWrite> writes) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(Table table, FindTable(session, path));
  if (stage_ == nullptr) {
    SHEAF_ASSIGN(auto snapshot, session.engine().Snapshot());
    stage_ = std::make_unique<Stage>(std::move(snapshot), session.store().Now());
  }
  if (const auto created = stage_->created.find(path.text()); created != stage_->created.end())
    table.id = created->second;
  const bool was_missing = !table.exists();
  EditLocks locks{
      .catalog = EditLocks::State::kHeld, .closed_gate = EditLocks::State::kHeld, .is_alone = true};
  SHEAF_TRY(Edit(session, *stage_, locks).Prefetch(writes.size(), [&](std::size_t i) {
    return std::pair(&table, writes[i].item);
  }));
  std::vector<Status> outcomes;
  for (const auto& [item, write] : writes) {
    const Result<Nanos> written = session.state().memory.Retry(
        [&] { return Edit(session, *stage_, locks).Apply(table, item, write); });
    outcomes.push_back(written ? Status() : Fail(written.error()));
  }
  if (was_missing && table.exists()) stage_->created.emplace(path.text(), table.id);
  return outcomes;
}

}  // namespace sheaf::store

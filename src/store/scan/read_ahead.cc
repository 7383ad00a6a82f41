#include "store/scan/read_ahead.h"

#include <utility>

#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/scan/scan_plan.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// A step then begins with nearly all the time for which the engine keeps a snapshot.
constexpr std::chrono::milliseconds kSnapshotSharedFor{500};
constexpr std::size_t kExpectationsCarriedOver = 8;
constexpr std::size_t kRowsOfSmallDirectory = 128;
constexpr std::size_t kBytesOfSmallDirectory = 256 * limits::kKiB;

class SharedReader final : public engine::Reader {
 public:
  explicit SharedReader(std::shared_ptr<engine::Reader> reader) : reader_(std::move(reader)) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    return reader_->Get(key, value);
  }
  std::unique_ptr<engine::Cursor> Scan(engine::KeyRange range,
                                       engine::Direction direction) override {
    return reader_->Scan(std::move(range), direction);
  }
  void ExpectScans(std::span<const engine::KeyRange> ranges) override {
    reader_->ExpectScans(ranges);
  }

 private:
  const std::shared_ptr<engine::Reader> reader_;
};

// Calls `hint` with the table, and holds the gate meanwhile.
void Hint(Session& session, PathView path,
          absl::FunctionRef<Status(ReadAhead&, const Table&)> hint) {
  ReadAhead* const read_ahead = session.state().read_ahead;
  if (read_ahead == nullptr) return;
  const Result<engine::Gate::Hold> hold = session.PassGate();
  if (!hold) return;
  if (const Result<Table> table = ResolveExisting(session, path)) {
    std::ignore = hint(*read_ahead, *table);
  }
}

}  // namespace

ReadAhead::Scope::Scope(Session& session, ReadAhead& read_ahead)
    : session_(session), outer_(session.state().read_ahead) {
  if (session.store().engine().is_shared()) session.state().read_ahead = &read_ahead;
}

ReadAhead::Scope::~Scope() { session_.state().read_ahead = outer_; }

Result<std::unique_ptr<engine::Reader>> ReadAhead::Snapshot(Session& session, std::uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  if (!snapshot_ || epoch != epoch_ ||
      std::chrono::steady_clock::now() > taken_ + kSnapshotSharedFor) {
    SHEAF_ASSIGN(snapshot_, session.engine().Snapshot());
    epoch_ = epoch;
    taken_ = std::chrono::steady_clock::now();
    for (const auto& ranges : expected_) snapshot_->ExpectScans(ranges);
  }
  return std::make_unique<SharedReader>(snapshot_);
}

void ReadAhead::Expect(std::vector<engine::KeyRange> ranges) {
  const std::lock_guard lock(mutex_);
  if (snapshot_) snapshot_->ExpectScans(ranges);
  expected_.push_back(std::move(ranges));
  if (expected_.size() > kExpectationsCarriedOver) expected_.pop_front();
}

void ExpectSubdirectories(Session& session, PathView parent,
                          std::span<const std::string_view> names, bool with_items) {
  if (names.size() < 2) return;
  Hint(session, parent, [&](ReadAhead& read_ahead, const Table& table) -> Status {
    SHEAF_ASSIGN(const std::vector<std::uint64_t> ids, ResolveChildren(session, table, names));
    std::vector<engine::KeyRange> entries;
    std::vector<engine::KeyRange> items;
    for (const std::uint64_t id : ids) {
      entries.push_back(EntriesOf(id));
      items.push_back(RangeOf(Space::kItems, id));
    }
    read_ahead.Expect(std::move(entries));
    if (with_items) read_ahead.Expect(std::move(items));
    return {};
  });
}

void ExpectScans(Session& session, PathView path, std::size_t count,
                 absl::FunctionRef<ScanSpec(std::size_t)> spec_at) {
  if (count < 2) return;
  Hint(session, path, [&](ReadAhead& read_ahead, const Table& table) -> Status {
    std::vector<engine::KeyRange> ranges;
    for (std::size_t i = 0; i < count; ++i) {
      const Result<ScanPlan> plan = PlanScan(table.codec(), spec_at(i));
      if (plan && !plan->positions.empty()) ranges.push_back(plan->BoundsIn(table.id));
    }
    read_ahead.Expect(std::move(ranges));
    return {};
  });
}

void ExpectItems(Session& session, PathView path, std::span<const std::string> names) {
  if (names.size() < 2) return;
  Hint(session, path, [&](ReadAhead&, const Table& table) {
    SessionState& state = session.state();
    return session.engine().Prefetch(names.size(), [&](std::size_t index) {
      const Status located = table.Locate(names[index], state.other_key, state.other_name);
      // A table's definition must never be read from what is fetched here.
      return located && !IsSchemaFile(names[index]) ? state.other_key.bytes() : std::string_view();
    });
  });
}

bool IsKnownSmall(Session& session, PathView path) {
  if (session.state().read_ahead == nullptr) return false;
  const Result<TableSnapshot> snapshot = OpenTableSnapshot(session, path);
  if (!snapshot) return false;
  std::size_t rows = 0;
  std::size_t bytes = 0;
  const auto is_small = [&] {
    return rows <= kRowsOfSmallDirectory && bytes <= kBytesOfSmallDirectory;
  };
  const auto count = [&](std::string_view, std::string_view row) -> Result<bool> {
    ++rows;
    bytes += row.size();
    return is_small();
  };
  return snapshot->reader->ForEach(RangeOf(Space::kItems, snapshot->table.id), count) && is_small();
}

}  // namespace sheaf::store

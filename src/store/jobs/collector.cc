#include "store/jobs/collector.h"

#include <algorithm>

#include "store/files/bodies.h"
#include "store/items/edit.h"
#include "store/items/idempotency.h"
#include "store/keys/keys.h"
#include "store/scan/regions.h"

namespace sheaf::store {
namespace {

using engine::KeyRange;
using engine::Transaction;

constexpr std::size_t kRowsPerCommit = 128;
constexpr std::size_t kEntriesPerRound = 1024;
// Longer than a transaction takes from stamping a queue entry to committing it.
constexpr Nanos kLateEntryMargin = 600 * kNanosPerSecond;

// Adds its lifetime to `total`.
struct Timed {
  std::chrono::nanoseconds& total;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  ~Timed() { total += std::chrono::steady_clock::now() - start; }
};

}  // namespace

Status Collector::CollectGarbage() {
  SHEAF_TRY(FreeAbandonedUploads());
  SHEAF_TRY(FreeIdempotencyRecords());
  const Nanos grace = session_.store().options().collect_after.count() * kNanosPerSecond;
  while (!stop_) {
    const Nanos due = session_.store().Now() - grace;
    SHEAF_ASSIGN(auto snapshot, session_.engine().Snapshot());
    SHEAF_ASSIGN(const auto entries, ReadGarbage(*snapshot, queue_start_, due, kEntriesPerRound));
    // It would keep the space in use.
    snapshot.reset();
    for (const Garbage& garbage : entries) {
      if (stop_) return {};
      if (garbage.kind == Garbage::Kind::kBody) SHEAF_TRY(FreeBody(garbage));
      if (garbage.kind == Garbage::Kind::kDirectory) SHEAF_TRY(FreeDirectory(garbage));
      if (garbage.kind == Garbage::Kind::kBlocks) {
        const Blocks blocks{garbage.id, garbage.detail, garbage.first_block};
        SHEAF_TRY(Free(RowsOf(blocks), blocks.bytes()));
      }
    }
    SHEAF_TRY(reclaimer_.Settle());
    if (entries.empty() || stop_) break;
    SHEAF_TRY(session_.engine().Transact({}, [&](Transaction& transaction) {
      for (const Garbage& garbage : entries) RemoveGarbage(transaction, garbage);
      return Status();
    }));
    queue_start_ = entries.back().since - kLateEntryMargin;
    if (entries.size() < kEntriesPerRound) break;
  }
  return {};
}

Status Collector::FreeAbandonedUploads() {
  std::vector<std::pair<std::uint64_t, engine::ProcessId>> unfinished;
  {
    SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
    const char space = static_cast<char>(Space::kUploads);
    SHEAF_TRY(snapshot->ForEach(KeyRange::Prefixed({&space, 1}),
                                [&](std::string_view key, std::string_view row) {
                                  unfinished.emplace_back(IdOf(key), UploaderIn(row));
                                  return Result<bool>(true);
                                }));
  }
  if (unfinished.empty()) return {};
  // Read after the rows, so that it lists whoever wrote one and still runs.
  SHEAF_ASSIGN(const auto others, engine_.OtherProcesses());
  std::string row;
  for (const auto& [upload, process] : unfinished) {
    if (session_.store().uploads().Contains(upload) || std::ranges::count(others, process) > 0) {
      continue;
    }
    // One that has committed since has lost its row. Emptying it stops a commit on its way.
    bool abandoned = false;
    const std::string key = UploadKey(upload);
    SHEAF_TRY(session_.engine().Transact({}, [&](Transaction& transaction) -> Status {
      SHEAF_ASSIGN(abandoned, transaction.Get(key, row));
      if (abandoned) transaction.Put(key, {});
      return {};
    }));
    if (!abandoned) continue;
    const KeyRange blocks = RangeOf(Space::kBlocks, upload);
    SHEAF_ASSIGN(const std::uint64_t bytes, engine_.EstimateBytes(blocks));
    SHEAF_TRY(Free(blocks, bytes));
    SHEAF_TRY(engine_.DropRange(RangeOf(Space::kUploads, upload)));
  }
  return {};
}

Status Collector::FreeIdempotencyRecords() {
  const KeyRange expired = ExpiredIdempotencyRecords(session_.store().Now());
  if (expired == freed_records_) return {};
  bool has_rows = false;
  SHEAF_ASSIGN(auto snapshot, session_.engine().Snapshot());
  SHEAF_TRY(snapshot->ForEach(expired, [&](std::string_view, std::string_view) {
    has_rows = true;
    return Result<bool>(false);
  }));
  snapshot.reset();
  if (has_rows) {
    SHEAF_ASSIGN(const std::uint64_t bytes, engine_.EstimateBytes(expired));
    SHEAF_TRY(Free(expired, bytes));
  }
  freed_records_ = expired;
  return {};
}

Status Collector::FreeBody(const Garbage& body) {
  SHEAF_ASSIGN(auto snapshot, session_.engine().Snapshot());
  SHEAF_ASSIGN(const BodySpace taken, SpaceOfBody(*snapshot, body.id));
  snapshot.reset();
  for (const Blocks& blocks : taken.blocks) SHEAF_TRY(Free(RowsOf(blocks), blocks.bytes()));
  // After a crash the extents may be gone while the blocks' space is not back yet.
  if (taken.extent_bytes == 0 && body.detail >= kBlockBytes) {
    const char space = static_cast<char>(Space::kBlocks);
    SHEAF_TRY(reclaimer_.Note(KeyRange::Prefixed({&space, 1}), body.detail));
  }
  return Free(RangeOf(Space::kExtents, body.id),
              taken.extent_bytes == 0 ? body.detail : taken.extent_bytes);
}

Status Collector::FreeDirectory(const Garbage& directory) {
  SHEAF_TRY(DropSubdirectories(directory.id));
  const KeyRange items = RangeOf(Space::kItems, directory.id);
  SHEAF_ASSIGN(const std::uint64_t bytes, engine_.EstimateBytes(items));
  if (directory.detail & Directory::kFiles) SHEAF_TRY(ReleaseFiles(directory.id));
  if (stop_) return {};
  SHEAF_TRY(engine_.DropRange(BoundaryRowsOf(directory.id)));
  return Free(items, bytes);
}

// Nothing else can reach what lies below a dropped directory, so these two take no locks.
Status Collector::DropSubdirectories(std::uint64_t directory) {
  SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
  return snapshot->ForEach(
      EntriesOf(directory), [&](std::string_view key, std::string_view row) -> Result<bool> {
        SHEAF_ASSIGN(const Directory child, DecodeDirectory(row));
        SHEAF_TRY(ChangeCatalog(session_, {},
                                [&](CatalogWriter& catalog) { return catalog.Drop(key, child); }));
        return !stop_;
      });
}

Status Collector::ReleaseFiles(std::uint64_t directory) {
  SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
  const auto release = [&](std::string_view key, std::string_view row) -> Result<bool> {
    if (!IsItemKey(key)) return true;
    ItemHeader header;
    SHEAF_TRY(DecodeRowHeader(row, header));
    if (header.body.inode == 0) return !stop_;
    SHEAF_TRY(session_.engine().Transact({}, [&](Transaction& transaction) {
      transaction.Delete(key);
      return ReleaseBody(transaction, ContainerOf(directory), header.body);
    }));
    return !stop_;
  };
  return snapshot->ForEach(RangeOf(Space::kItems, directory), release);
}

Status Collector::Free(const KeyRange& range, std::uint64_t bytes) {
  SHEAF_TRY(engine_.DropRange(range));
  return reclaimer_.Note(range, bytes);
}

Result<Collector::Sweep> Collector::SweepExpired() {
  SHEAF_ASSIGN(auto snapshot, session_.engine().Snapshot());
  SHEAF_ASSIGN(const std::vector<Directory> directories, AllDirectories(*snapshot));
  snapshot.reset();
  Sweep sweep;
  for (const Directory& directory : directories) {
    if (directory.holds & Directory::kExpiring) SHEAF_TRY(SweepTable(directory.id, sweep));
  }
  return sweep;
}

Status Collector::SweepTable(std::uint64_t table, Sweep& sweep) {
  const KeyRange items = RangeOf(Space::kItems, table);
  const Nanos now = session_.store().Now();
  std::vector<std::string> expired;
  std::uint64_t bytes = 0;
  const auto examine = [&](std::string_view key, std::string_view row) -> Result<bool> {
    if (KindOf(key) == kContinuation) return true;
    ItemHeader header;
    SHEAF_TRY(DecodeRowHeader(row, header));
    if (header.ExpiredAt(now)) {
      expired.emplace_back(key);
      bytes += key.size() + row.size();
      if (expired.size() == kRowsPerCommit) SHEAF_TRY(Purge(expired, sweep));
    } else if (header.expires != 0) {
      sweep.next_expiry = std::min(sweep.next_expiry, header.expires);
    }
    return !stop_;
  };
  SHEAF_ASSIGN(auto snapshot, session_.engine().Snapshot());
  SHEAF_TRY(snapshot->ForEach(items, examine));
  snapshot.reset();
  SHEAF_TRY(Purge(expired, sweep));
  const Timed timed{sweep.deleting};
  return reclaimer_.Note(items, bytes);
}

Status Collector::Purge(std::vector<std::string>& keys, Sweep& sweep) {
  if (keys.empty()) return {};
  const Timed timed{sweep.deleting};
  std::vector<std::string_view> groups;
  groups.reserve(keys.size());
  for (const std::string& key : keys) groups.push_back(engine::GroupOf(key));
  SHEAF_TRY(session_.engine().Transact(groups, [&](Transaction& transaction) -> Status {
    SHEAF_TRY(transaction.Prefetch(keys.size(),
                                   [&](std::size_t i) -> std::string_view { return keys[i]; }));
    Edit edit(session_, transaction, /*holds_catalog=*/false);
    for (const std::string& key : keys) SHEAF_TRY(edit.Purge(key));
    return {};
  }));
  keys.clear();
  session_.Recycle();
  session_.store().NoteWrite();
  return {};
}

}  // namespace sheaf::store

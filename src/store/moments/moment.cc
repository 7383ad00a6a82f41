#include "store/moments/moment.h"

#include <algorithm>

#include "store/catalog/directory_tree.h"
#include "store/keys/keys.h"
#include "store/moments/moment_list.h"
#include "store/scan/regions.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// With these two, the list fits in a row.
constexpr std::size_t kMostMoments = 100;
constexpr std::size_t kMostRanges = 200;

constexpr std::size_t kRowsPerKeptDrop = 500;
constexpr std::size_t kBytesPerKeptDrop = 2 * limits::kMiB;

// Sorts the ranges, and joins those that touch. If they are many, it joins all of one space.
std::vector<engine::KeyRange> Joined(std::vector<engine::KeyRange> ranges, bool by_space) {
  std::ranges::sort(ranges, {}, &engine::KeyRange::begin);
  std::vector<engine::KeyRange> joined;
  for (engine::KeyRange& range : ranges) {
    if (range.empty()) continue;
    if (!joined.empty() && (range.begin <= joined.back().end ||
                            (by_space && range.begin.front() == joined.back().begin.front()))) {
      joined.back().end = std::max(joined.back().end, range.end);
    } else {
      joined.push_back(std::move(range));
    }
  }
  return joined.size() > kMostRanges ? Joined(std::move(joined), true) : joined;
}

// Deletes the first rows of `left` in a transaction, and takes them off it.
Status DeleteSomeRows(Session& session, engine::KeyRange& left) {
  std::vector<std::string> keys;
  std::size_t bytes = 0;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_TRY(snapshot->ForEach(left, [&](std::string_view key, std::string_view value) {
    keys.emplace_back(key);
    bytes += value.size();
    return Result<bool>(keys.size() < kRowsPerKeptDrop && bytes < kBytesPerKeptDrop);
  }));
  left.begin = keys.empty() ? left.end : After(keys.back());
  if (keys.empty()) return {};
  return session.engine().Transact({}, [&](engine::Transaction& transaction) {
    for (const std::string& key : keys) transaction.Delete(key);
    return Status();
  });
}

}  // namespace

Result<MomentId> KeepMoment(Session& session, engine::Transaction& transaction,
                            std::vector<engine::KeyRange> ranges, MomentOwner owner) {
  SHEAF_ASSIGN(MomentList moments, ReadMomentList(transaction));
  if (moments.size() >= kMostMoments) {
    return Fail(Code::kUnavailable,
                "{} copies, backups and restores are under way, which is the limit; try again "
                "when one has ended",
                kMostMoments);
  }
  SHEAF_TRY(session.RequireFormat(2));
  SHEAF_ASSIGN(const MomentId id, transaction.Stamp(moments.empty() ? 0 : moments.back().id));
  // A job may look at once. An id whose transaction fails is never listed, and so does no harm.
  if (owner == MomentOwner::kProcess) session.store().state().moments.AddOwn(id);
  moments.push_back(
      {.id = id,
       .owner = owner == MomentOwner::kProcess ? session.store().engine().process() : 0,
       .ranges = Joined(std::move(ranges), false)});
  PutMomentList(transaction, moments);
  return id;
}

Status ReleaseMoment(engine::Transaction& transaction, MomentId moment) {
  SHEAF_ASSIGN(MomentList moments, ReadMomentList(transaction));
  const auto listed = std::ranges::find(moments, moment, &ListedMoment::id);
  if (listed == moments.end() || listed->has_ended) return {};
  *listed = {.id = moment, .has_ended = true};
  PutMomentList(transaction, moments);
  return {};
}

std::string MomentsGroup() { return MomentListKey(); }

void AbandonMoment(Store& store, MomentId moment) { store.state().moments.RemoveOwn(moment); }

Result<std::vector<engine::KeyRange>> RangesOfTree(engine::Reader& reader,
                                                   const DirectoryEntry& root) {
  std::vector<engine::KeyRange> ranges = {
      engine::KeyRange::Prefixed(DirectoriesGroup(root.container))};
  SHEAF_ASSIGN(const std::vector<TreeEntry> tree, ReadSubdirectories(reader, root.id));
  std::uint8_t holds = root.directory.holds;
  std::vector<std::uint64_t> ids = {root.id};
  for (const TreeEntry& entry : tree) {
    ids.push_back(entry.directory.id);
    holds |= entry.directory.holds;
  }
  for (const std::uint64_t id : ids) {
    ranges.insert(ranges.end(), {RangeOf(Space::kItems, id), BoundaryRowsOf(id)});
    if ((holds & kHoldsRecords) != 0) ranges.push_back(RangeOf(Space::kRecords, id));
  }
  if ((holds & kHoldsFiles) != 0) {
    ranges.insert(ranges.end(), {RangeOf(Space::kBlocks), RangeOf(Space::kExtents)});
  }
  return ranges;
}

Status DropRows(Session& session, const engine::KeyRange& range) {
  engine::Engine& engine = session.store().engine();
  for (engine::KeyRange left = range; !left.empty();) {
    SHEAF_TRY(session.CheckCancellation());
    // A moment that begins after this passing finds the range unused already.
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
    SHEAF_ASSIGN(const auto moments,
                 session.store().state().moments.ListAt(engine.gate().epoch(), session.engine()));
    const auto needs_rows = [&](const ListedMoment& moment) { return moment.Overlaps(left); };
    if (std::ranges::none_of(*moments, needs_rows)) break;
    SHEAF_TRY(DeleteSomeRows(session, left));
  }
  return engine.DropRange(range);
}

}  // namespace sheaf::store

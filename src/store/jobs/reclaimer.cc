#include "store/jobs/reclaimer.h"

#include <algorithm>

#include "store/moments/moment.h"

namespace sheaf::store {
namespace {

constexpr std::uint64_t kLargeDeletion = 16 * limits::kMiB;
constexpr std::uint64_t kLeastDeletion = 256 * limits::kKiB;
// An estimate counts whole blocks of the engine's files.
constexpr std::uint64_t kEstimateErrorBytes = 64 * limits::kKiB;

// The engine rewrites whole files, so even a small range costs some of its neighbours' bytes.
std::uint64_t LeastWorthSettling(engine::Engine& engine) {
  const std::uint64_t stored = engine.MeasureUsage().value_or(engine::Usage()).file_bytes;
  return std::clamp(stored / 4, kLeastDeletion, kLargeDeletion);
}

}  // namespace

Result<bool> ReclaimIfWorthIt(engine::Engine& engine, const engine::KeyRange& range,
                              std::uint64_t bytes) {
  SHEAF_ASSIGN(const std::uint64_t stored, engine.EstimateBytes(range));
  if (4 * bytes + kEstimateErrorBytes < stored) return false;
  SHEAF_TRY(engine.Reclaim(range));
  return true;
}

Status Reclaimer::Drop(Session& session, const engine::KeyRange& range, std::uint64_t bytes) {
  SHEAF_TRY(DropRows(session, range));
  return Note(session.store().engine(), range, bytes);
}

Status Reclaimer::Note(engine::Engine& engine, const engine::KeyRange& range, std::uint64_t bytes) {
  if (bytes == 0) return {};
  if (bytes >= kLargeDeletion) {
    SHEAF_ASSIGN(const bool reclaimed, ReclaimIfWorthIt(engine, range, bytes));
    if (reclaimed) return {};
  }
  Unreclaimed& sum = by_space_.try_emplace(range.begin.front(), Unreclaimed{range}).first->second;
  sum.range = {std::min(sum.range.begin, range.begin), std::max(sum.range.end, range.end)};
  sum.bytes += bytes;
  sum.has_grown = true;
  return {};
}

Status Reclaimer::Settle(engine::Engine& engine) {
  for (auto next = by_space_.begin(); next != by_space_.end();) {
    Unreclaimed& sum = next->second;
    bool reclaimed = false;
    if (std::exchange(sum.has_grown, false) && sum.bytes >= LeastWorthSettling(engine)) {
      SHEAF_ASSIGN(reclaimed, ReclaimIfWorthIt(engine, sum.range, sum.bytes));
    }
    next = reclaimed ? by_space_.erase(next) : std::next(next);
  }
  return {};
}

}  // namespace sheaf::store

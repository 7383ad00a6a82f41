#include "store/jobs/reclaimer.h"

#include <algorithm>

namespace sheaf::store {
namespace {

constexpr std::uint64_t kLargeDeletion = 16 * limits::kMiB;
constexpr std::uint64_t kLeastDebt = 256 * limits::kKiB;

}  // namespace

Status Reclaimer::Note(const engine::KeyRange& range, std::uint64_t bytes) {
  if (bytes == 0) return {};
  if (bytes >= kLargeDeletion) {
    SHEAF_ASSIGN(const bool reclaimed, ReclaimIfWorthIt(range, bytes));
    if (reclaimed) return {};
  }
  Debt& debt = debts_.try_emplace(range.begin.front(), Debt{range}).first->second;
  debt.range = {std::min(debt.range.begin, range.begin), std::max(debt.range.end, range.end)};
  debt.bytes += bytes;
  debt.grew = true;
  return {};
}

Status Reclaimer::Settle() {
  for (auto next = debts_.begin(); next != debts_.end();) {
    Debt& debt = next->second;
    bool reclaimed = false;
    if (std::exchange(debt.grew, false) && debt.bytes >= kLeastDebt) {
      SHEAF_ASSIGN(reclaimed, ReclaimIfWorthIt(debt.range, debt.bytes));
    }
    next = reclaimed ? debts_.erase(next) : std::next(next);
  }
  return {};
}

Result<bool> Reclaimer::ReclaimIfWorthIt(const engine::KeyRange& range, std::uint64_t bytes) {
  SHEAF_ASSIGN(const std::uint64_t stored, engine_.EstimateBytes(range));
  if (bytes * 4 < stored) return false;
  SHEAF_TRY(engine_.Reclaim(range));
  return true;
}

}  // namespace sheaf::store

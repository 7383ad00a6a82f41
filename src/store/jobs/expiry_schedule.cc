#include "store/jobs/expiry_schedule.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>

namespace sheaf::store {
namespace {

void MakeWholeRange(DueRange& range) {
  if (std::exchange(range.is_one_write, false)) range.keys.end = After(range.keys.begin);
}

// `next` starts no earlier than `range` does.
void Join(DueRange& range, DueRange& next) {
  MakeWholeRange(range);
  MakeWholeRange(next);
  range.due = std::min(range.due, next.due);
  range.keys.end = std::max(range.keys.end, next.keys.end);
}

// Ranges of one class lie in one table, and none is due twice as far ahead as another.
auto ClassOf(const DueRange& range, Nanos now) {
  const std::uint64_t seconds = std::max<Nanos>(range.due - now, 0) / kNanosPerSecond;
  return std::pair(IdOf(range.keys.begin), std::bit_width(seconds));
}

}  // namespace

void ExpirySchedule::Add(DueRange range, Nanos now) {
  heap_.push_back(std::move(range));
  std::ranges::push_heap(heap_, std::greater(), &DueRange::due);
  if (heap_.size() > capacity_) Coarsen(now);
}

void ExpirySchedule::Coarsen(Nanos now) {
  std::ranges::sort(heap_, {}, [now](const DueRange& range) {
    return std::pair(ClassOf(range, now), std::string_view(range.keys.begin));
  });
  std::vector<DueRange> joined;
  bool last_is_joined = true;
  for (DueRange& range : heap_) {
    const bool joins = !last_is_joined && ClassOf(joined.back(), now) == ClassOf(range, now);
    if (joins) {
      Join(joined.back(), range);
    } else {
      joined.push_back(std::move(range));
    }
    last_is_joined = joins;
  }
  heap_ = std::move(joined);
  std::ranges::make_heap(heap_, std::greater(), &DueRange::due);
  capacity_ = std::max(kUsualCapacity, heap_.size() + heap_.size() / 2);
}

std::vector<DueRange> ExpirySchedule::TakeDue(Nanos now) {
  std::vector<DueRange> due;
  while (!heap_.empty() && heap_.front().due <= now) {
    std::ranges::pop_heap(heap_, std::greater(), &DueRange::due);
    due.push_back(std::move(heap_.back()));
    heap_.pop_back();
  }
  // Of those that start alike, the whole ranges come first.
  std::ranges::sort(due, {}, [](const DueRange& range) {
    return std::tie(range.keys.begin, range.is_one_write);
  });
  std::vector<DueRange> disjoint;
  for (DueRange& range : due) {
    DueRange* const last = disjoint.empty() ? nullptr : &disjoint.back();
    if (last != nullptr && !last->is_one_write && range.keys.begin < last->keys.end) {
      Join(*last, range);
    } else if (last == nullptr || last->keys.begin != range.keys.begin) {
      disjoint.push_back(std::move(range));
    }
  }
  return disjoint;
}

}  // namespace sheaf::store

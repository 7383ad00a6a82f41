#pragma once

#include <cstddef>
#include <vector>

#include "store/jobs/backlog.h"

namespace sheaf::store {

// When to look at which rows. Past some thousands of entries it joins neighbours that are due at
// about the same time, so its memory follows the number of tables and not of items.
class ExpirySchedule {
 public:
  void Add(DueRange range, Nanos now);

  // Removes and returns what is due, in order of key and without overlaps.
  std::vector<DueRange> TakeDue(Nanos now);

  std::size_t size() const { return heap_.size(); }

 private:
  static constexpr std::size_t kUsualCapacity = 65'536;

  void Coarsen(Nanos now);

  std::vector<DueRange> heap_;  // The earliest first.
  std::size_t capacity_ = kUsualCapacity;
};

}  // namespace sheaf::store

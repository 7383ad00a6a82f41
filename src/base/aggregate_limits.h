#pragma once

#include <cstddef>

#include "base/limits.h"

// The limits of a Query's aggregates. docs/reference/limits.md lists the same figures.
namespace sheaf::limits {

inline constexpr std::size_t kAggregates = 1000;
inline constexpr std::size_t kGroupColumns = 64;
// A page ends once its groups take this much memory.
inline constexpr std::size_t kGroupPageBytes = 16 * kMiB;

}  // namespace sheaf::limits

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace sheaf::store {

// The names that a listing need not visit, as ranges of order keys that it can seek past.
class NameFilter {
 public:
  // Of the names that start with `family`, it keeps those among `names`. No family may start with
  // another.
  void Restrict(std::string_view family, std::span<const std::string> names);

  // The order key to go on from, if this one is not wanted.
  std::optional<std::string_view> SkipFrom(std::string_view order_key) const;

 private:
  std::vector<engine::KeyRange> unwanted_;  // Sorted and disjoint.
};

}  // namespace sheaf::store

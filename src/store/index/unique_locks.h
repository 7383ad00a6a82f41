#pragma once

#include <set>
#include <string>
#include <string_view>

namespace sheaf::store {

// The groups of the unique entries that a transaction changes. They follow from the items' values,
// so the transaction runs once to learn them all, and then again holding them.
class UniqueLocks {
 public:
  using Groups = std::set<std::string, std::less<>>;

  // Whether this run holds the group. If not, it must not commit.
  bool Require(std::string_view group) {
    if (held_.contains(group)) return true;
    lacking_.emplace(group);
    return false;
  }
  bool lacks_any() const { return !lacking_.empty(); }

  // What the next run must hold.
  const Groups& BeginRun() {
    held_.merge(lacking_);
    return held_;
  }

 private:
  Groups held_;
  Groups lacking_;
};

}  // namespace sheaf::store

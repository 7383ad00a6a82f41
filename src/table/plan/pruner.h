#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "store/keys/name_filter.h"
#include "table/plan/plan.h"

namespace sheaf::table {

// Tells from a partition's path alone that the filter matches nothing in it. When in doubt it keeps
// the partition. For one thread at a time.
class Pruner {
 public:
  explicit Pruner(const QuerySpec& spec);

  // The names of the partitions that the filter's equalities leave, so that a listing can seek
  // them.
  const store::NameFilter& names() const { return names_; }

  // `partition` is a path from the table. What is excluded has everything inside it excluded too.
  bool Excludes(std::string_view partition);

 private:
  const Schema* schema_;
  const expr::Condition* filter_;
  store::NameFilter names_;
  // The filter's terms on each list of attributes that a path has given.
  std::map<std::vector<std::string_view>, expr::Condition> terms_;
};

}  // namespace sheaf::table

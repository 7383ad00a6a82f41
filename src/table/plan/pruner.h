#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "table/plan/plan.h"

namespace sheaf::table {

// Tells from a partition's path alone that the filter matches nothing in it. When in doubt it keeps
// the partition. For one thread at a time.
class Pruner {
 public:
  explicit Pruner(const QuerySpec& spec) : schema_(spec.schema), filter_(spec.filter) {}

  // `partition` is a PathWithin. What is excluded has everything inside it excluded too.
  bool Excludes(std::string_view partition);

 private:
  const Schema* schema_;
  const expr::Condition* filter_;
  // The filter's terms on each list of attributes that a path has given.
  std::map<std::vector<std::string_view>, expr::Condition> terms_;
};

}  // namespace sheaf::table

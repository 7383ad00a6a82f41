#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "store/keys/name_filter.h"
#include "store/store.h"
#include "table/plan/plan.h"

namespace sheaf::table {

// Tells from a partition's path alone that the filter matches nothing in it. When in doubt it keeps
// the partition. For one thread at a time.
class Pruner {
 public:
  explicit Pruner(const Plan& plan);

  // Whether the filter names values of a column, so that their partitions can be sought.
  bool can_seek() const { return !equalities_.empty(); }
  // Leaves out only subdirectories that `Excludes` would. A missing directory is kNotFound.
  Result<store::NameFilter> NamesToList(store::Session& session, PathView directory) const;

  // `partition` is a path from the table. What is excluded has everything inside it excluded too.
  bool Excludes(std::string_view partition);

 private:
  // A term such as `d IN (7, 8)`, with the prefix "d=" and the names "d=7" and "d=8".
  struct Equality {
    std::string prefix;
    FieldType type;
    std::vector<std::string> names;
  };

  void AddEquality(const expr::Constraint& constraint);

  const Schema* schema_;
  const expr::Condition* filter_;
  std::vector<Equality> equalities_;
  // The filter's terms on each list of attributes that a path has given.
  std::map<std::vector<std::string_view>, expr::Condition> terms_;
};

}  // namespace sheaf::table

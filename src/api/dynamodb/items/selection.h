#pragma once

#include <span>
#include <string>
#include <vector>

#include "expr/dynamodb/paths.h"

namespace sheaf::dynamodb {

// Which parts of each item a read gives.
struct Selection {
  bool is_all() const { return paths.empty(); }
  // Appends them as a JSON object.
  Status AppendTo(std::string& out, const AttributesView& item) const;

  std::vector<DocumentPath> paths;  // A Projection, unless they are columns.
  // As in PartiQL, where each path gives an attribute that is named after the path's end.
  bool are_columns = false;
};

}  // namespace sheaf::dynamodb

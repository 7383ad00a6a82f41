#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/store.h"

namespace sheaf::table {

struct TableList {
  std::vector<Path> tables;
  std::string next_marker;  // Empty after the last page. A page may be empty before that.
};

// Up to `limit` of the tables at any depth below `directory`, each before those inside it, and
// without their partitions. A table is a directory that has a definition, a schema or rows.
// A missing directory is kNotFound.
Result<TableList> ListTables(store::Session& session, PathView directory, std::string_view marker,
                             std::size_t limit);

}  // namespace sheaf::table

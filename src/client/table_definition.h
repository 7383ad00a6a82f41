#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/client.h"

namespace sheaf::client {

// What DescribeTable and ListTables say of a table. On a partition's path, `partition_by` has the
// columns below it.
struct TableDefinition {
  struct Column {
    std::string name;
    std::string type;
  };

  // The key, and then the sorting key if there is one. Empty for a named table without a schema.
  std::vector<Column> keys;
  std::vector<Column> partition_by;
  bool is_declared = false;
  // ListTables leaves these two out.
  std::string spelling;
  std::int64_t time_to_live = 0;
};

Result<TableDefinition> ParseTableDefinition(Json json);

Result<TableDefinition> DescribeTable(Client& client, PathView table);

}  // namespace sheaf::client

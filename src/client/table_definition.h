#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/client.h"

namespace sheaf::client {

// What DescribeTable and CreateIndex say of an index.
struct IndexDescription {
  std::string name;
  std::vector<std::string> key;
  std::vector<std::string> sorting_key;
  std::vector<std::string> include;  // A lone "*" stands for all.
  bool is_unique = false;
  std::string state;
  std::int64_t rows_done = 0;
  std::int64_t percent_done = 0;
  std::string cause;

  bool is_building() const { return state == "building"; }
  bool has_failed() const { return state == "failed"; }
};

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
  // ListTables leaves these three out.
  std::string spelling;
  std::int64_t time_to_live = 0;
  std::vector<IndexDescription> indexes;
};

Result<IndexDescription> ParseIndexDescription(Json json);
Result<TableDefinition> ParseTableDefinition(Json json);

Result<TableDefinition> DescribeTable(Client& client, PathView table);

}  // namespace sheaf::client

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/client.h"
#include "table/schema/schema.h"

namespace sheaf::importing {

// What the server knows of a table.
struct StoredTable {
  std::optional<table::Schema> schema;
  std::vector<std::string> partition_by;
};

// The error for a missing table or container suggests one that exists.
Result<StoredTable> FetchTable(client::Client& client, PathView table);

// Reads the reply of any of the schema functions.
Result<StoredTable> ParseStoredTable(Json reply);

struct AttributeNames {
  std::set<std::string, std::less<>> names;
  std::int64_t rows = 0;
};

// Runs a Query, and gathers the names of the attributes that it returns.
Result<AttributeNames> NamesInRows(client::Client& client, PathView table,
                                   const client::JsonObject& request,
                                   std::optional<std::int64_t> limit);

}  // namespace sheaf::importing

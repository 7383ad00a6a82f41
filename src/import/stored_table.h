#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "model/schema.h"
#include "store/keys/spelling.h"

namespace sheaf::importing {

// What the server knows of a table.
struct StoredTable {
  std::optional<Schema> schema;
  std::vector<std::string> partition_by;
};

// The table that an import writes to.
struct Destination {
  StoredTable stored;
  // Its directory is missing or holds nothing.
  bool is_new = true;
  bool is_declared = false;
  store::Spelling spelling = store::Spelling::kFrames;
};

// The error for a missing table or container suggests one that exists.
Result<StoredTable> FetchTable(client::Client& client, PathView table);

// Reads the reply of any of the schema functions.
Result<StoredTable> ParseStoredTable(Json reply);

// The one member of the first line of a typed export. It holds what GetSchema replies.
inline constexpr std::string_view kTableMark = "$table";

// That line, for an export of these columns.
std::string TypedExportHeader(const StoredTable& table, std::span<const std::string> columns);

struct AttributeNames {
  std::set<std::string, std::less<>> names;
  std::int64_t rows = 0;
};

// Runs a Query, and gathers the names of the attributes that it returns.
Result<AttributeNames> NamesInRows(client::Client& client, PathView table,
                                   const client::JsonObject& request,
                                   std::optional<std::int64_t> limit);

}  // namespace sheaf::importing

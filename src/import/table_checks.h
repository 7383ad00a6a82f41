#pragma once

#include <set>
#include <string>

#include "client/client.h"
#include "import/layout.h"

// What an import must learn from the rows that its table has already.
namespace sheaf::importing {

// Partitioning a table that has rows outside partitions would store a key twice.
Status CheckMayPartition(client::Client& client, PathView table);

// A named table's schema does not say which of its strings are dates. Returns the string columns in
// which the table's first rows hold something else than dates like 2024-01-31.
Result<std::set<std::string>> FindTextColumns(client::Client& client, PathView table,
                                              const Schema& schema);

// Fails if `layout` widens a column of longs that holds one which its readers would then round.
Status CheckMayWiden(client::Client& client, PathView table, const Schema& schema,
                     const Layout& layout);

}  // namespace sheaf::importing

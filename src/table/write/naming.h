#pragma once

#include <string>
#include <vector>

#include "store/catalog/definitions.h"
#include "table/write/row_writer.h"

// How a write of rows comes to follow its table's partition columns and spelling. A named table
// that has not stored them takes them from what it holds, or else from its first write.
namespace sheaf::table {

// Gives `spec`, which has its columns and keys, the table's layout, partition columns and spelling.
// It refuses other keys or partition columns than the table's. It changes nothing, and returns what
// the table has yet to store.
Result<store::Naming> FollowNaming(store::Session& session, PathView table, WriteSpec& spec);

// Call it with that result once the rows have been checked, and before any is written.
Status StoreNaming(store::Session& session, PathView table, const store::Naming& naming);

// Sets those of a named table by hand. It refuses what contradicts the table's rows.
Status SetNaming(store::Session& session, PathView table, const store::Naming& naming);

// The columns that partition the table below this directory, outermost first. Where the table has
// not stored them, it goes by its first partition. A missing table is kNotFound.
Result<std::vector<std::string>> PartitionColumns(store::Session& session, PathView table);

// The spelling that a named table has stored, or else that of its first rows. kUnset if it has no
// row, or no key that writers spell differently.
Result<store::Spelling> SpellingOf(store::Session& session, PathView table);

}  // namespace sheaf::table

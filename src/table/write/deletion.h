#pragma once

#include "expr/expression.h"
#include "model/path.h"
#include "store/store.h"

// A missing table is kNotFound. After any other failure, part of the work may be done.
namespace sheaf::table {

// Removes the table's items, schema, partitions and directory. Subdirectories that are not
// partitions stay, and so do the directories above them; without any, it all goes at once.
Status DeleteTable(store::Session& session, PathView table);

// Removes the rows that match `filter`, in every partition, each only if it still matches then.
// It first applies CheckFilterFitsTable.
Status DeleteRows(store::Session& session, PathView table, const expr::Condition& filter);

}  // namespace sheaf::table

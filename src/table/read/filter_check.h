#pragma once

#include "expr/expression.h"
#include "model/path.h"
#include "model/schema.h"
#include "store/store.h"

namespace sheaf::table {

// Refuses a filter that reads a column which neither the schema nor any row has, or that compares a
// column with a type which it never holds. Such a test is false for every row, so under NOT it
// selects them all. `schema` may be null; a filter that matches no row then passes, since the table
// may have held such rows before. It reads no rows if the schema vouches for the whole filter.
Status CheckFilterFitsTable(store::Session& session, PathView table, const Schema* schema,
                            const expr::Condition& filter);

}  // namespace sheaf::table

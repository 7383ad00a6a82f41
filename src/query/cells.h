#pragma once

#include "query/reader.h"
#include "query/row_writer.h"

// Reading items as rows of typed columns.
namespace sheaf::query {

// The row's value in a column: null, of the field's type, or a long in a double column. Anything
// else is an error.
Result<Cell> ReadCell(const Row& row, const Field& field);

// For a value that its column cannot hold. `what` describes it.
Failure Unreadable(const Row& row, const Field& field, std::string_view what);

}  // namespace sheaf::query

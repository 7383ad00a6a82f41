#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "expr/expression.h"
#include "import/stored_table.h"

namespace sheaf::cli {

// Fails, with a suggestion, if one of `names` is neither in the schema nor in any row. A filter on
// such a name is valid and matches nothing, which would pass for an answer. `remedy` ends the
// message if no column has a similar name.
Status CheckColumnsExist(client::Client& client, PathView table,
                         const importing::StoredTable& stored, std::span<const std::string> names,
                         std::string_view remedy = "");

// Warns if the filter compares a column with a value of another type, which matches nothing. It is
// not an error, since the schema is not enforced on items.
void WarnOfMismatchedTypes(const expr::Condition& filter, const Schema& schema);

// Without quotes, 2024-01-31 is a subtraction.
void WarnOfBareDate(std::string_view filter);

// Whether the filter gives the name to exists or if_not_exists, and so expects rows to lack it.
bool TestsPresenceOf(std::string_view filter, std::string_view name);

}  // namespace sheaf::cli

#pragma once

#include <memory>

#include "import/rows.h"

namespace sheaf::importing {

// Reads the values of `items`, whose every cell is typed JSON such as {"N": "12"}. As in DynamoDB's
// API, a number is an int if it is whole and fits, and otherwise a decimal.
std::unique_ptr<RowReader> DecodeDynamoDb(std::unique_ptr<RowReader> items);

}  // namespace sheaf::importing

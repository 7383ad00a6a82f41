#pragma once

#include <cstdint>
#include <string_view>

#include "api/dynamodb/reads/page.h"
#include "expr/dynamodb/partiql.h"

namespace sheaf::dynamodb {

struct SelectRequest {
  PageRequest page;  // Its filter is the whole WHERE.
  std::span<const Statement::Order> order;
  std::uint64_t fingerprint = 0;  // Of the statement and its parameters.
  std::string_view next_token;    // Empty for the first page.
};

// Writes the whole reply. It queries if the WHERE gives the partition key, and else it scans.
Status RunSelect(Call& call, const SelectRequest& request, ConsumedCapacity& capacity);

}  // namespace sheaf::dynamodb

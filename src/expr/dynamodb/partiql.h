#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "expr/dynamodb/terms.h"

namespace sheaf::dynamodb {

// Which attributes a write gives back. In the order of the member ReturnValues.
enum class ReturnValues : std::uint8_t { kNone, kAllOld, kUpdatedOld, kAllNew, kUpdatedNew };

// One statement of PartiQL. It refers to its text, its parameters and the blobs of its parse.
struct Statement {
  enum class Kind : std::uint8_t { kSelect, kExists, kInsert, kUpdate, kDelete };

  struct Order {
    AttributeName column;
    bool is_descending = false;
  };

  Kind kind = Kind::kSelect;
  std::string_view table;
  std::string_view index;
  std::vector<DocumentPath> columns;  // In the order given. Empty for `*`.
  Term where;
  std::vector<Order> order;
  Value item;  // The map that kInsert writes.
  Update update;
  ReturnValues returning = ReturnValues::kNone;
};

// kInvalidArgument for whatever is wrong before the table is known.
Result<Statement> ParseStatement(std::string_view text, std::span<const Value> parameters,
                                 BlobStore& blobs);

}  // namespace sheaf::dynamodb

#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "api/v3io/tables/block_shapes.h"
#include "base/json.h"
#include "base/result.h"
#include "http/message.h"
#include "model/schema.h"
#include "table/columns/row_batches.h"

// The two forms of the rows of WriteRows; docs/reference/columns.md gives both.
namespace sheaf::v3io {

// `rows` is the member Rows of the request whose text is `body`. The source refers to all three.
table::RowSource JsonRows(Json rows, std::string_view body, std::span<const Field> fields);

// Whether the Content-Type says that the body has column blocks.
bool HasBlocks(const http::Request& request);

// Such a body, divided.
struct BlocksBody {
  std::string_view json;
  std::string_view blocks;
};
Result<BlocksBody> SplitBlocksBody(std::string_view body);

struct RequestRows {
  table::RowSource source;
  std::size_t count = 0;
};

// Checks the sizes and offsets of all the blocks. The source refers to both arguments.
Result<RequestRows> BlockRows(std::string_view blocks, std::span<const Shape> shapes);

}  // namespace sheaf::v3io

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/v3io/call.h"
#include "api/v3io/tables/column_blocks.h"
#include "table/aggregate/group_table.h"

// Query's `Aggregates` and `GroupBy`, and the two forms of their partial results, which
// docs/reference/tables.md describes.
namespace sheaf::v3io {

// Nullopt if the request asks for rows.
Result<std::optional<table::Aggregation>> AggregationMembers(const serve::Members& members);

// The columns have the types that the request's `columns` give them, or else those of the schema.
Result<table::AggregateInput> InputOfAggregation(Call& call, const table::Aggregation& aggregation,
                                                 const std::optional<ColumnsRequest>& columns);

void ReplyWithGroupItems(Call& call, const table::Aggregation& aggregation,
                         const table::GroupTable& groups, const table::ReadOutcome& outcome);

Status ReplyWithGroupBlocks(Call& call, const table::Aggregation& aggregation,
                            const ColumnsRequest& columns, const table::GroupTable& groups,
                            const table::ReadOutcome& outcome);

}  // namespace sheaf::v3io

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/output/row_printer.h"
#include "client/client.h"
#include "model/schema.h"
#include "table/aggregate/aggregation.h"
#include "table/aggregate/partial.h"

// The aggregates of `sheaf query`.
namespace sheaf::cli {

struct AggregateOptions {
  bool count = false;
  // Each is a list with commas.
  std::vector<std::string> aggregates;
  std::vector<std::string> group_by;

  bool any() const { return count || !aggregates.empty() || !group_by.empty(); }
  Result<table::Aggregation> Parse() const;
};

// Merges the partial results of a Query's pages. It refers to `aggregation`.
class MergedGroups {
 public:
  using Row = std::vector<Value>;

  explicit MergedGroups(const table::Aggregation& aggregation);

  // The columns to group by, and then the aggregates.
  const std::vector<std::string>& columns() const { return columns_; }

  // `request` gives the filter.
  Status Fetch(client::Client& client, PathView table, client::JsonObject request);

  // In the order of their keys. They refer to this object.
  Result<std::vector<Row>> Rows() const;

 private:
  struct Group {
    Row key;
    std::vector<table::Partial> partials;
  };

  Status Add(Json item);

  const table::Aggregation& aggregation_;
  std::vector<std::string> columns_;
  std::map<std::string, Group, std::less<>> by_id_;
  BlobStore key_bytes_;
};

// Rows that tie keep their order. Nulls are the highest values, unless `missing_last`.
void SortGroups(std::vector<MergedGroups::Row>& rows, std::size_t column, bool reverse,
                bool missing_last);

Status PrintGroups(const FormatOptions& format, const std::vector<std::string>& columns,
                   std::span<const MergedGroups::Row> rows);
Status PrintGroupsAsCsv(const std::vector<std::string>& columns,
                        const std::optional<Schema>& schema,
                        std::span<const MergedGroups::Row> rows);

}  // namespace sheaf::cli

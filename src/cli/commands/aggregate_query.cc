#include "cli/commands/aggregate_query.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "cli/output/csv_printer.h"
#include "import/csv_text.h"
#include "model/value_json.h"
#include "table/aggregate/ranks.h"

namespace sheaf::cli {
namespace {

// No attribute's name holds a comma.
void AppendListed(std::span<const std::string> lists, std::vector<std::string>& out) {
  for (std::string_view list : lists) {
    do {
      out.emplace_back(Trim(TakeUntil(list, ',')));
    } while (!list.empty());
  }
}

}  // namespace

Result<table::Aggregation> AggregateOptions::Parse() const {
  std::vector<std::string> texts, columns;
  if (count) texts.emplace_back("count(*)");
  AppendListed(aggregates, texts);
  AppendListed(group_by, columns);
  for (std::string& name : columns) {
    if (name.size() > 2 && name.starts_with('`') && name.ends_with('`')) {
      name = name.substr(1, name.size() - 2);
    }
  }
  return table::Aggregation::Parse(columns, texts);
}

MergedGroups::MergedGroups(const table::Aggregation& aggregation)
    : aggregation_(aggregation), columns_(aggregation.group_by) {
  for (const table::Aggregate& aggregate : aggregation.aggregates) {
    columns_.push_back(aggregate.text);
  }
}

Status MergedGroups::Fetch(client::Client& client, PathView table, client::JsonObject request) {
  request.Strings("GroupBy", aggregation_.group_by);
  request.Strings("Aggregates", std::span(columns_).subspan(aggregation_.group_by.size()));
  return client.Scan("Query", table, request, std::nullopt, [&](Json items) {
    return items.ForEachElement([&](Json item) { return Add(item); });
  });
}

Status MergedGroups::Add(Json item) {
  SHEAF_ASSIGN(const Json key, client::Member(item, "Key"));
  SHEAF_ASSIGN(const Json partials, client::Member(item, "Partials"));
  if (key.size() != aggregation_.group_by.size() ||
      partials.size() != aggregation_.aggregates.size()) {
    return Invalid("the server's groups are not those that were asked for; check its address");
  }
  BlobStore blobs;
  const auto [entry, is_new] = by_id_.try_emplace(std::string(client::StringMember(item, "Id")));
  Group& group = entry->second;
  if (is_new) {
    group.partials.resize(partials.size());
    SHEAF_TRY(key.ForEachElement([&](Json typed) -> Status {
      SHEAF_ASSIGN(const Value value, ParseTypedValue(typed, blobs));
      group.key.push_back(Retain(value, key_bytes_));
      return {};
    }));
  }
  std::size_t next = 0;
  return partials.ForEachElement([&](Json partial) -> Status {
    const table::Aggregate& aggregate = aggregation_.aggregates[next];
    const std::optional<Json> typed = partial.Find("Value");
    SHEAF_ASSIGN(const Value value, typed ? ParseTypedValue(*typed, blobs) : Value());
    Status merged = group.partials[next++].Merge(aggregate.function, value,
                                                 client::IntMember(partial, "Count").value_or(0));
    return merged ? merged : Within(aggregate.text, std::move(merged.error()));
  });
}

Result<std::vector<MergedGroups::Row>> MergedGroups::Rows() const {
  std::vector<Row> rows;
  rows.reserve(by_id_.size());
  for (const auto& [id, group] : by_id_) {
    Row& row = rows.emplace_back(group.key);
    for (std::size_t i = 0; i < group.partials.size(); ++i) {
      SHEAF_ASSIGN(row.emplace_back(),
                   group.partials[i].Finish(aggregation_.aggregates[i].function));
    }
  }
  return rows;
}

void SortGroups(std::vector<MergedGroups::Row>& rows, std::size_t column, bool reverse,
                bool missing_last) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    const Value &first = rows[a][column], &second = rows[b][column];
    if (missing_last && first.is_null() != second.is_null()) return second.is_null();
    if (table::RanksBefore(first, second)) return !reverse;
    return table::RanksBefore(second, first) ? reverse : a < b;
  });
  std::vector<MergedGroups::Row> sorted;
  sorted.reserve(rows.size());
  for (const std::size_t index : order) sorted.push_back(std::move(rows[index]));
  rows = std::move(sorted);
}

Status PrintGroups(const FormatOptions& format, const std::vector<std::string>& columns,
                   std::span<const MergedGroups::Row> rows) {
  RowPrinter printer(format, columns);
  std::vector<Attribute> attributes(columns.size());
  for (const MergedGroups::Row& row : rows) {
    for (std::size_t i = 0; i < columns.size(); ++i) attributes[i] = {columns[i], row[i]};
    SHEAF_TRY(printer.Add(attributes));
  }
  return printer.Finish();
}

Status PrintGroupsAsCsv(const std::vector<std::string>& columns,
                        const std::optional<Schema>& schema,
                        std::span<const MergedGroups::Row> rows) {
  const auto needs_guard = [](const Value& value) {
    return value.type() == Value::Type::kString && importing::NeedsGuard(value.bytes());
  };
  CsvPrinter printer(columns, schema, std::ranges::any_of(rows, [&](const MergedGroups::Row& row) {
                       return std::ranges::any_of(row, needs_guard);
                     }));
  std::vector<std::optional<Value>> cells;
  for (const MergedGroups::Row& row : rows) {
    cells.assign(row.begin(), row.end());
    SHEAF_TRY(printer.Add(cells));
  }
  return printer.Flush();
}

}  // namespace sheaf::cli

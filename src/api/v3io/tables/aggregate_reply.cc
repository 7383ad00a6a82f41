#include "api/v3io/tables/aggregate_reply.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "api/v3io/items/scan_reply.h"
#include "base/aggregate_limits.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "model/value_json.h"
#include "table/aggregate/ranks.h"
#include "table/schema/schema_file.h"

namespace sheaf::v3io {
namespace {

using table::AggregateFunction;

Result<std::vector<std::string>> TextsOfAggregation(const serve::Members& members,
                                                    std::string_view name, std::size_t limit) {
  SHEAF_ASSIGN(const std::optional<Json> array, members.Array(name, limit));
  std::vector<std::string> texts;
  if (!array) return texts;
  SHEAF_TRY(array->ForEachElement([&](Json element) -> Status {
    const std::optional<std::string_view> text = element.AsString();
    if (!text) return Invalid("{} holds strings, not {}", name, Quote(element.Text()));
    texts.emplace_back(*text);
    return {};
  }));
  return texts;
}

// Hexadecimal sorts as the bytes do, in every language's strings.
std::string RankText(std::span<const Value> values) {
  std::string rank;
  for (const Value& value : values) table::AppendRank(rank, value);
  return absl::BytesToHexString(rank);
}

void AppendGroupItem(std::string& out, const table::Aggregation& aggregation,
                     const table::PartialGroup& group) {
  JsonWriter json(out);
  json.BeginObject().Member("Id", RankText(group.key)).Key("Key").BeginArray();
  for (const Value& value : group.key) AppendTypedValue(json.BeginRaw(), value);
  json.EndArray().Key("Partials").BeginArray();
  for (std::size_t i = 0; i < group.partials.size(); ++i) {
    json.BeginObject().Member("Count", group.partials[i].count());
    if (const Value value = group.partials[i].value(); !value.is_null()) {
      AppendTypedValue(json.Key("Value").BeginRaw(), value);
      if (IsExtreme(aggregation.aggregates[i].function)) json.Member("Rank", RankText({&value, 1}));
    }
    json.EndObject();
  }
  json.EndArray().EndObject();
}

// An average takes two columns, its sum and its count. The names sort as the columns lie.
ColumnsRequest ColumnsOfGroups(const table::Aggregation& aggregation, const ColumnsRequest& input) {
  ColumnsRequest output = input;
  output.fields.clear();
  output.shapes.clear();
  const auto add = [&](Field field) {
    field.name = fmt::format("{:04}", output.fields.size());
    output.shapes.push_back({.field = field});
    output.fields.push_back(std::move(field));
  };
  const auto field_of = [&](const std::string& name) {
    return *std::ranges::find(input.fields, name, &Field::name);
  };
  for (const std::string& name : aggregation.group_by) add(field_of(name));
  for (const auto& [text, function, column] : aggregation.aggregates) {
    if (function != AggregateFunction::kCount) add(field_of(column));
    if (function == AggregateFunction::kCount || function == AggregateFunction::kAvg) {
      add({.type = FieldType::kLong});
    }
  }
  return output;
}

}  // namespace

Result<std::optional<table::Aggregation>> AggregationMembers(const serve::Members& members) {
  if (!members.json().Find("Aggregates") && !members.json().Find("GroupBy")) return std::nullopt;
  for (const std::string_view name : {"AttributesToGet", "TableRows", "OrderBy", "Shapes"}) {
    if (members.json().Find(name)) {
      return Invalid("{} is for rows, and Aggregates and GroupBy give groups; leave it out", name);
    }
  }
  SHEAF_ASSIGN(const auto group_by, TextsOfAggregation(members, "GroupBy", limits::kGroupColumns));
  SHEAF_ASSIGN(const auto aggregates,
               TextsOfAggregation(members, "Aggregates", limits::kAggregates));
  return table::Aggregation::Parse(group_by, aggregates);
}

Result<table::AggregateInput> InputOfAggregation(Call& call, const table::Aggregation& aggregation,
                                                 const std::optional<ColumnsRequest>& columns) {
  const std::vector<std::string_view> names = aggregation.Columns();
  std::optional<Schema> schema;
  if (!columns && !names.empty()) {
    Result<std::optional<Schema>> stored = table::GetSchema(call.session, call.target.path);
    // A file that is no schema gives no types, and does not stop a query of rows either.
    if (!stored && stored.error().code != Code::kInvalidArgument) return Fail(stored.error());
    if (stored) schema = *std::move(stored);
  }
  if (!schema) schema.emplace();
  std::map<std::string_view, const Field*> known;
  for (const Field& field : columns ? columns->fields : schema->fields) known[field.name] = &field;

  table::AggregateInput input{.is_strict = columns.has_value()};
  input.fields.reserve(names.size());
  for (const std::string_view name : names) {
    const auto found = known.find(name);
    if (found == known.end() && columns) {
      return Invalid("Columns lacks {}; give the type of each column that is aggregated or grouped",
                     Quote(name));
    }
    input.fields.push_back(found != known.end() ? *found->second : Field{std::string(name)});
  }
  return input;
}

void ReplyWithGroupItems(Call& call, const table::Aggregation& aggregation,
                         const table::GroupTable& groups, const table::ReadOutcome& outcome) {
  const Projection unused;
  ScanReply reply(call.response, unused, 0);
  std::string item;
  for (const table::PartialGroup& group : groups.groups()) {
    item.clear();
    AppendGroupItem(item, aggregation, group);
    reply.AddEncoded(item, 1);
  }
  reply.Finish(outcome.next_marker, outcome.rows_read);
}

Status ReplyWithGroupBlocks(Call& call, const table::Aggregation& aggregation,
                            const ColumnsRequest& columns, const table::GroupTable& groups,
                            const table::ReadOutcome& outcome) {
  const ColumnsRequest output = ColumnsOfGroups(aggregation, columns);
  ColumnBlocks blocks(output);
  std::vector<Attribute> cells;
  const auto add = [&](const Value& value) {
    cells.push_back({output.fields[cells.size()].name, value});
  };
  std::string encoded;
  ItemView item{.name = "(a group)"};
  for (const table::PartialGroup& group : groups.groups()) {
    cells.clear();
    std::ranges::for_each(group.key, add);
    for (std::size_t i = 0; i < group.partials.size(); ++i) {
      const AggregateFunction function = aggregation.aggregates[i].function;
      if (function != AggregateFunction::kCount) add(group.partials[i].value());
      if (function == AggregateFunction::kCount || function == AggregateFunction::kAvg) {
        add(Value::Int(group.partials[i].count()));
      }
    }
    // Blocks are made from items, so each group becomes one.
    SHEAF_TRY(EncodeAttributes(cells, encoded));
    SHEAF_ASSIGN(item.attributes, AttributesView::Parse(encoded));
    SHEAF_TRY(blocks.Add({item, call.target.path, 0, call.session}));
  }
  AppendColumnsHead(call.response.body, output, outcome.next_marker);
  blocks.AppendTo(call.response.body);
  call.content_type = "application/octet-stream";
  AddRowsReadHeader(call.response, outcome.rows_read);
  return {};
}

}  // namespace sheaf::v3io

#include <algorithm>
#include <cmath>

#include "api/v3io/functions.h"
#include "api/v3io/tables/schema_member.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/catalog/pins.h"
#include "table/schema/schema_file.h"
#include "table/write/row_writer.h"

namespace sheaf::v3io {
namespace {

using table::FieldType;

// A short request can claim far more cells than it holds.
constexpr std::size_t kReservedCells = 250'000;

// The position of the member's text among `choices`, or `if_absent`.
template <typename Enum>
Result<Enum> Choice(const Members& members, std::string_view name,
                    std::initializer_list<std::string_view> choices, Enum if_absent) {
  SHEAF_ASSIGN(const auto text, members.OptionalText(name));
  if (!text) return if_absent;
  const auto* const found = std::ranges::find(choices, *text);
  if (found != choices.end()) return static_cast<Enum>(found - choices.begin());
  std::string listed;
  for (const std::string_view choice : choices) listed.append(" ").append(choice);
  return Invalid("{} is {}; use one of:{}", name, Quote(*text), listed);
}

Result<std::vector<std::string>> ColumnNames(const Members& members, std::string_view name) {
  SHEAF_ASSIGN(const auto array, members.Array(name, limits::kAttributesPerItem));
  std::vector<std::string> names;
  if (!array) return names;
  SHEAF_TRY(array->ForEachElement([&](Json element) -> Status {
    if (!element.AsString()) return Invalid("{} must hold the names of columns, as strings", name);
    names.emplace_back(*element.AsString());
    return {};
  }));
  return names;
}

// All but the columns and the keys.
Result<table::WriteSpec> DecodeOptions(Call& call) {
  const Members& members = call.members;
  table::WriteSpec spec;
  SHEAF_ASSIGN(spec.partition_by, ColumnNames(members, "PartitionBy"));
  SHEAF_ASSIGN(spec.counters, ColumnNames(members, "Counters"));
  SHEAF_ASSIGN(spec.mode, Choice(members, "Mode", {"create", "fill", "merge", "update", "replace"},
                                 table::SaveMode::kReplace));
  SHEAF_ASSIGN(spec.spelling,
               Choice(members, "Spelling", {"frames", "python"}, table::Spelling::kFrames));
  SHEAF_ASSIGN(spec.condition, members.Text("ConditionExpression"));
  SHEAF_ASSIGN(spec.values, call.decoder.Bindings(members));
  SHEAF_ASSIGN(spec.report_existing, members.Flag("ReportExisting"));
  return spec;
}

table::Cell ValueOf(Json json, FieldType type) {
  switch (type) {
    case FieldType::kLong:
      if (const auto number = json.AsInt()) return Value::Int(*number);
      break;
    case FieldType::kDouble:
      if (const auto number = json.AsDouble()) return Value::Double(*number);
      if (const auto number = json.AsInt()) return Value::Double(static_cast<double>(*number));
      if (json.AsString() == "nan") return Value::Double(NAN);
      if (json.AsString() == "inf") return Value::Double(INFINITY);
      if (json.AsString() == "-inf") return Value::Double(-INFINITY);
      break;
    case FieldType::kString:
      if (const auto text = json.AsString()) return Value::String(*text);
      break;
    case FieldType::kBoolean:
      if (const auto flag = json.AsBool()) return Value::Bool(*flag);
      break;
    case FieldType::kTimestamp:
      if (const auto time = ParseTimestamp(json.AsString().value_or(""))) return Value::Time(*time);
      break;
    default: break;
  }
  return std::nullopt;
}

Failure WrongCell(Json json, const table::Field& column) {
  // In the order of FieldType.
  constexpr std::string_view kForms[] = {"a whole number within 64 bits",
                                         R"(a number, "nan", "inf" or "-inf")",
                                         "a string",
                                         "true or false",
                                         R"("<seconds>:<nanoseconds>")",
                                         "null"};
  return Invalid("the {} column {} holds {}; send {}", NameOf(column.type), Quote(column.name),
                 Quote(json.Text()),
                 kForms[std::min(static_cast<std::size_t>(column.type), std::size(kForms) - 1)]);
}

Status DecodeRow(Json row, std::span<const table::Field> columns, std::vector<table::Cell>& cells) {
  if (!row.is_array() || row.size() != columns.size()) {
    return Invalid("it must be an array of {} cells, one for each field", columns.size());
  }
  std::size_t i = 0;
  return row.ForEachElement([&](Json json) -> Status {
    cells[i] = ValueOf(json, columns[i].type);
    if (!cells[i] && !json.is_null()) return WrongCell(json, columns[i]);
    ++i;
    return {};
  });
}

Status QueueRows(Json rows, std::span<const table::Field> columns, table::RowWriter& writer) {
  std::vector<table::Cell> cells(columns.size());
  writer.Reserve(std::min(rows.size(), kReservedCells / columns.size()));
  return rows.ForEachElement([&](Json row) -> Status {
    Status queued = DecodeRow(row, columns, cells);
    if (queued) queued = writer.Add(cells);
    if (queued) return queued;
    queued.error().operation = writer.queued();
    return Within(fmt::format("row {}", writer.queued()), std::move(queued.error()));
  });
}

void AppendReply(std::string& body, std::span<const table::RowOutcome> outcomes,
                 const table::WriteSpec& spec) {
  std::size_t skipped = std::ranges::count(outcomes, table::RowOutcome::kSkipped);
  if (spec.mode == table::SaveMode::kCreate) {
    skipped += std::ranges::count(outcomes, table::RowOutcome::kExisted);
  }
  JsonWriter json(body);
  json.BeginObject().Member("Written", outcomes.size() - skipped).Member("Skipped", skipped);
  if (spec.report_existing) {
    json.Key("Existing").BeginArray();
    for (std::size_t row = 0; row < outcomes.size(); ++row) {
      if (outcomes[row] == table::RowOutcome::kExisted) json.Value(row);
    }
    json.EndArray();
  }
  json.EndObject();
}

}  // namespace

Status WriteRows(Call& call) {
  SHEAF_TRY(call.members.Only({"Schema", "Rows", "PartitionBy", "Mode", "ReportExisting",
                               "Counters", "ConditionExpression", "ExpressionValues", "Spelling"}));
  SHEAF_TRY(call.session.RequireBlocking());
  const PathView table = call.target.path;
  SHEAF_ASSIGN(const table::Schema incoming, SchemaMember(call.members));
  SHEAF_ASSIGN(const Json rows, call.members.RequiredArray("Rows", limits::kOperations));
  SHEAF_ASSIGN(table::WriteSpec spec, DecodeOptions(call));
  spec.columns = incoming.fields;

  // A table that replaced this one might have other keys.
  store::Pins pins(call.session);
  SHEAF_TRY(pins.AddIfExists(table));
  // Names follow the table's keys, and the schema changes only once every row has passed.
  SHEAF_ASSIGN(const auto stored, table::GetSchema(call.session, table));
  SHEAF_ASSIGN(const table::Schema merged, Merged(stored.value_or(table::Schema()), incoming));
  spec.key = merged.key;
  spec.sorting_key = merged.sorting_key;
  spec.buckets = merged.buckets;
  SHEAF_ASSIGN(table::RowWriter writer, table::RowWriter::Create(table, spec));
  SHEAF_TRY(QueueRows(rows, spec.columns, writer));

  if (merged != stored) {
    SHEAF_ASSIGN(const table::Schema saved, table::MergeSchema(call.session, table, incoming));
    if (saved.sorting_key != spec.sorting_key || saved.buckets != spec.buckets) {
      return Fail(Code::kUnavailable,
                  "another writer has just set the table's keys; send it again");
    }
  }
  SHEAF_ASSIGN(const auto outcomes, writer.Flush(call.session));
  AppendReply(call.response.body, outcomes, spec);
  return {};
}

}  // namespace sheaf::v3io

#include <algorithm>

#include "api/v3io/functions.h"
#include "api/v3io/tables/request_rows.h"
#include "api/v3io/tables/schema_member.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/catalog/pins.h"
#include "table/columns/row_batches.h"
#include "table/schema/schema_file.h"
#include "table/write/naming.h"
#include "table/write/row_writer.h"

namespace sheaf::v3io {
namespace {

// Enough that the usual request is decoded only once.
constexpr std::size_t kBatchBytes = 32 * limits::kMiB;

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

// All but the columns and the keys.
Result<table::WriteSpec> DecodeOptions(Call& call) {
  const Members& members = call.members;
  table::WriteSpec spec;
  SHEAF_ASSIGN(spec.partition_by, ColumnNames(members, "PartitionBy"));
  SHEAF_ASSIGN(spec.counters, ColumnNames(members, "Counters"));
  SHEAF_ASSIGN(spec.mode, Choice(members, "Mode", {"create", "fill", "merge", "update", "replace"},
                                 table::SaveMode::kReplace));
  SHEAF_ASSIGN(spec.spelling, SpellingMember(members, store::Spelling::kFrames));
  spec.nulls_are_zeros = spec.spelling == store::Spelling::kFrames;
  SHEAF_ASSIGN(spec.condition, members.Text("ConditionExpression"));
  SHEAF_ASSIGN(spec.values, call.decoder.Bindings(members));
  SHEAF_ASSIGN(spec.report_existing, members.Flag("ReportExisting"));
  return spec;
}

Result<RequestRows> RowsOf(const Call& call, std::span<const Field> fields,
                           std::span<const Shape> shapes) {
  if (!call.blocks) {
    if (call.members.json().Find("Shapes")) return Invalid("Shapes is for blocks; leave it out");
    SHEAF_ASSIGN(const Json rows, call.members.RequiredArray("Rows", limits::kOperations));
    return RequestRows{JsonRows(rows, call.json_text, fields), rows.size()};
  }
  if (call.members.json().Find("Rows")) return Invalid("the rows are in blocks; leave out Rows");
  return BlockRows(*call.blocks, shapes);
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
                               "Counters", "ConditionExpression", "ExpressionValues", "Spelling",
                               "Shapes", "DryRun"}));
  SHEAF_TRY(call.session.RequireBlocking());
  const PathView table = call.target.path;
  SHEAF_ASSIGN(const Schema request, SchemaMember(call.members));
  SHEAF_ASSIGN(const std::vector<Shape> shapes, ShapesMember(call.members, request.fields));
  SHEAF_ASSIGN(const bool is_dry_run, call.members.Flag("DryRun"));
  SHEAF_ASSIGN(RequestRows given, RowsOf(call, request.fields, shapes));
  SHEAF_ASSIGN(table::WriteSpec spec, DecodeOptions(call));

  // A table that replaced this one might have other keys.
  store::Pins pins(call.session);
  SHEAF_TRY(pins.AddIfExists(table));
  // Names follow the table's keys, and the schema changes only once every row has passed.
  SHEAF_ASSIGN(const auto stored, table::GetSchema(call.session, table));
  SHEAF_ASSIGN(const Schema merged, Merged(stored.value_or(Schema()), request));
  spec.columns = table::ColumnsInTable(request.fields, merged);
  spec.key = merged.key;
  spec.sorting_key = merged.sorting_key;
  spec.buckets = merged.buckets;
  SHEAF_ASSIGN(const store::Naming naming, table::FollowNaming(call.session, table, spec));
  table::RowBatches rows(table, spec, std::move(given.source),
                         {.batch_bytes = kBatchBytes, .expected_rows = given.count});
  Schema incoming = request;
  SHEAF_TRY(rows.Check(call.session, incoming));
  if (is_dry_run) {
    AppendReply(call.response.body, {}, spec);
    return {};
  }

  SHEAF_TRY(table::StoreNaming(call.session, table, naming));
  if (merged != stored || incoming != request) {
    SHEAF_ASSIGN(const Schema saved, table::MergeSchema(call.session, table, incoming));
    if (saved.sorting_key != spec.sorting_key || saved.buckets != spec.buckets) {
      return Fail(Code::kUnavailable,
                  "another writer has just set the table's keys; send it again");
    }
  }
  SHEAF_ASSIGN(const auto outcomes, rows.Write(call.session));
  AppendReply(call.response.body, outcomes, spec);
  return {};
}

}  // namespace sheaf::v3io

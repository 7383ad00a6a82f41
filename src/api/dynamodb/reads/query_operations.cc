#include "api/dynamodb/items/expression_members.h"
#include "api/dynamodb/operations.h"
#include "api/dynamodb/reads/key_conditions.h"
#include "api/dynamodb/reads/page.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/wire/values_in.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

// What Query and Scan share.
struct PagedRead {
  PageRequest page;
  std::optional<std::vector<Attribute>> start_key;
  ConsumedCapacity capacity;
};

Status CheckSelect(const PageRequest& page) {
  if (!page.select) return {};
  if (page.select == Select::kAllProjected && page.index.empty()) {
    return Invalid("ALL_PROJECTED_ATTRIBUTES can be used only when reading with an IndexName");
  }
  if ((page.select == Select::kSpecific) != page.selection.is_all()) return {};
  return Invalid(
      "Select must be SPECIFIC_ATTRIBUTES with a ProjectionExpression or AttributesToGet, and "
      "cannot "
      "be without one");
}

PagedRead DecodePagedRead(Call& call, ExpressionMembers& expressions,
                          std::string_view legacy_filter) {
  const Input& input = call.input;
  PagedRead read{.page = {.table = TablePathIn(call, input),
                          .index = ResourceNameIn(input, "IndexName").value_or(""),
                          .filter = expressions.Condition("FilterExpression", legacy_filter),
                          .selection = {expressions.Paths("AttributesToGet")},
                          .select = input.Choice<Select>(
                              "Select", {"ALL_ATTRIBUTES", "ALL_PROJECTED_ATTRIBUTES",
                                         "SPECIFIC_ATTRIBUTES", "COUNT"}),
                          .is_consistent = input.Flag("ConsistentRead").value_or(false)},
                 .capacity = ConsumedCapacity(input)};
  if (const auto limit = input.Int("Limit", 1, INT32_MAX)) read.page.limit = *limit;
  if (const auto key = input.Object("ExclusiveStartKey")) {
    read.start_key = DecodeAttributes(*key, call.blobs);
  }
  expressions.Finish();
  call.faults().Note(CheckSelect(read.page));
  return read;
}

Status AnswerWithPage(Call& call, PagedRead& read, const Source& source,
                      const store::KeyScan& scan) {
  std::string after;
  if (read.start_key) {
    SHEAF_ASSIGN(after, EncodeStartKey(source.schema, source.table.definition, *read.start_key));
  }
  const bool has_items = read.page.select != Select::kCount;
  std::string& reply = call.reply.append(has_items ? R"({"Items":[)" : "{");
  Page page(call, read.page, source);
  SHEAF_TRY(page.Read(scan, after));
  if (has_items) reply.push_back(']');
  AppendInt(AddMember(reply, "Count"), static_cast<std::int64_t>(page.count()));
  AppendInt(AddMember(reply, "ScannedCount"), static_cast<std::int64_t>(page.scanned_count()));
  page.AddEnd(read.capacity);
  reply.push_back('}');
  return {};
}

Status RefuseKeysInFilter(const KeySchema& schema, const Term& filter) {
  std::vector<std::string_view> names;
  AddNamesIn(filter, names);
  for (const std::string_view name : names) {
    if (schema.Find(name) == nullptr) continue;
    return Invalid(
        "Filter Expression can only contain non-primary key attributes: Primary key attribute: {}",
        GivenName(name));
  }
  return {};
}

}  // namespace

Status Query(Call& call) {
  ExpressionMembers expressions(call.input, call.blobs);
  const Term condition = expressions.Condition("KeyConditionExpression", "KeyConditions");
  if (condition.is_empty()) {
    call.faults().Note(
        Invalid("Either the KeyConditions or KeyConditionExpression parameter must be specified in "
                "the request"));
  }
  PagedRead read = DecodePagedRead(call, expressions, "QueryFilter");
  const bool is_forward = call.input.Flag("ScanIndexForward").value_or(true);
  SHEAF_TRY(call.faults().Check());
  SHEAF_ASSIGN(const std::vector<KeyTest> tests, KeyTestsOf(condition));

  SHEAF_ASSIGN(Source source, OpenSource(call, read.page));
  SHEAF_ASSIGN(const KeyRange range, RangeOf(source.schema, tests));
  SHEAF_TRY(RefuseKeysInFilter(source.schema, read.page.filter));
  store::KeyScan scan = range.ToScan();
  scan.reverse = !is_forward;
  return AnswerWithPage(call, read, source, scan);
}

Status Scan(Call& call) {
  ExpressionMembers expressions(call.input, call.blobs);
  PagedRead read = DecodePagedRead(call, expressions, "ScanFilter");
  const auto segment = call.input.Int("Segment", 0, limit::kTotalSegments - 1);
  const auto total = call.input.Int("TotalSegments", 1, limit::kTotalSegments);
  SHEAF_TRY(call.faults().Check());
  if (segment.has_value() != total.has_value() || (segment && segment >= total)) {
    return Invalid(
        "Segment and TotalSegments come together, and the first is less than the second");
  }
  SHEAF_ASSIGN(const Source source, OpenSource(call, read.page));
  return AnswerWithPage(call, read, source,
                        {.segment = static_cast<std::uint32_t>(segment.value_or(0)),
                         .total_segments = static_cast<std::uint32_t>(total.value_or(1))});
}

}  // namespace sheaf::dynamodb

#include <algorithm>
#include <atomic>
#include <deque>
#include <tuple>

#include "api/v3io/functions.h"
#include "api/v3io/items/scan_reply.h"
#include "api/v3io/tables/aggregate_reply.h"
#include "api/v3io/tables/column_blocks.h"
#include "base/aggregate_limits.h"
#include "base/bytes.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "store/catalog/pins.h"
#include "table/plan/pieces.h"
#include "table/plan/splits.h"
#include "table/read/reader.h"

namespace sheaf::v3io {
namespace {

constexpr std::string_view kFilter = "FilterExpression";
constexpr std::string_view kValues = "ExpressionValues";
constexpr std::string_view kSplitPurpose = "split with filter";

Status ReadOrder(const Members& members, table::QuerySpec& spec) {
  SHEAF_ASSIGN(const auto column, members.OptionalText("OrderBy"));
  SHEAF_ASSIGN(spec.reverse, members.Flag("Reverse"));
  SHEAF_ASSIGN(spec.missing_last, members.Flag("MissingLast"));
  spec.order_by = column.value_or("");
  if (!spec.order_by.empty() || (!column && !spec.reverse && !spec.missing_last)) return {};
  return Invalid("OrderBy is missing or empty; name the column whose order the rows should have");
}

// The members that give the filter and the order, as a JSON object. A split carries them, to stand
// by itself.
Result<std::string> CarriedMembers(const Members& members, const table::QuerySpec& spec) {
  SHEAF_ASSIGN(const std::string_view filter, members.Text(kFilter));
  SHEAF_ASSIGN(const std::optional<Json> values, members.Object(kValues));
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key(kValues).Raw(values ? values->Text() : "{}");
  if (!spec.order_by.empty()) {
    json.Member("OrderBy", spec.order_by)
        .Member("Reverse", spec.reverse)
        .Member("MissingLast", spec.missing_last);
  }
  json.Member(kFilter, filter).EndObject();
  return text;
}

// A request's plan, and all that the plan refers to.
class PlannedQuery {
 public:
  Status Prepare(Call& call,
                 std::optional<std::vector<std::string_view>> attributes = std::nullopt) {
    SHEAF_ASSIGN(const auto split, call.members.OptionalText("Split"));
    SHEAF_ASSIGN(const Members source, split ? OpenSplit(call, *split) : call.members);
    SHEAF_ASSIGN(const expr::Bindings bindings, call.decoder.Bindings(source));
    SHEAF_ASSIGN(const expr::Condition* filter, call.decoder.Condition(source, kFilter, bindings));
    table::QuerySpec spec{
        .table = call.target.path, .filter = filter, .attributes = std::move(attributes)};
    SHEAF_TRY(ReadOrder(source, spec));
    SHEAF_ASSIGN(const bool uses_indexes, call.members.Flag("UseIndexes", /*if_absent=*/true));
    SHEAF_ASSIGN(const std::string_view marker, call.members.Text("Marker"));
    const std::string_view earlier = split ? split_ : marker;
    // An order keeps its plan in any case, unless an index gave it.
    if (const std::uint64_t index = table::IndexOfPieces(earlier);
        index != 0 || !uses_indexes || (!earlier.empty() && spec.order_by.empty())) {
      spec.index = index;
    }
    SHEAF_ASSIGN(plan_, table::MakePlan(call.session, spec));
    return {};
  }

  const table::Plan& plan() const { return plan_; }
  std::string_view split() const { return split_; }

 private:
  // Returns the members that it carries.
  Result<Members> OpenSplit(Call& call, std::string_view text) {
    const std::string bytes = Unseal(kSplitPurpose, text).value_or("");
    ByteReader reader(bytes);
    std::string carried_text(reader.Sized());
    split_ = reader.rest();
    if (split_.empty()) {
      return Invalid("Split is {}; send one of PlanQuery's Splits unchanged", Quote(text));
    }
    SHEAF_ASSIGN(const Json json, parser_.Parse(carried_text));
    SHEAF_ASSIGN(const Members carried, Members::Of(json, "Split"));

    SHEAF_ASSIGN(const std::string_view filter, call.members.Text(kFilter));
    SHEAF_ASSIGN(const expr::Bindings values, call.decoder.Bindings(call.members));
    SHEAF_ASSIGN(const std::string_view planned_filter, carried.Text(kFilter));
    SHEAF_ASSIGN(const expr::Bindings planned_values, call.decoder.Bindings(carried));
    if ((!filter.empty() && filter != planned_filter) ||
        (!values.empty() && !std::ranges::equal(values, planned_values))) {
      return Invalid("the Split was planned for another filter; leave out {} and {}, or plan again",
                     kFilter, kValues);
    }
    table::QuerySpec given, planned;
    SHEAF_TRY(ReadOrder(call.members, given));
    SHEAF_TRY(ReadOrder(carried, planned));
    if (!given.order_by.empty() &&
        std::tie(given.order_by, given.reverse, given.missing_last) !=
            std::tie(planned.order_by, planned.reverse, planned.missing_last)) {
      return Invalid("the Split was planned for another order; leave out OrderBy, or plan again");
    }
    return carried;
  }

  JsonParser parser_;
  std::string split_;
  table::Plan plan_;
};

// What one thread has encoded, on a cache line of its own.
struct alignas(64) ItemLane {
  std::string items;
  std::uint64_t count = 0;
};
struct alignas(64) ColumnLane {
  ColumnBlocks blocks;
};
struct alignas(64) GroupLane : table::GroupTable {
  using GroupTable::GroupTable;
};

// Reads one page. `encode` takes a row and returns how many bytes it added to the page.
template <typename Encoder>
Result<table::ReadOutcome> ReadPage(Call& call, const table::Plan& plan,
                                    const table::ReadOptions& options, Encoder encode,
                                    std::size_t most_bytes = limits::kPageBytes) {
  // The lanes add up their bytes only now and then, as a shared count is slow.
  struct alignas(64) Unreported {
    std::size_t bytes = 0;
  };
  std::vector<Unreported> lanes(options.lanes);
  std::atomic<std::size_t> page_bytes = 0;
  return table::Read(call.session, plan, options, [&](const table::Row& row) -> Result<bool> {
    SHEAF_ASSIGN(const std::size_t bytes, encode(row));
    std::size_t& unreported = lanes[row.lane].bytes += bytes;
    return unreported < 4 * limits::kKiB ||
           (page_bytes += std::exchange(unreported, 0)) < most_bytes;
  });
}

Status ReplyWithItems(Call& call, const table::Plan& plan, const table::ReadOptions& options,
                      const Projection& projection) {
  SHEAF_ASSIGN(const bool table_rows, call.members.Flag("TableRows"));
  const std::size_t table_bytes = plan.spec.table.text().size();
  std::vector<ItemLane> lanes(options.lanes);
  const auto encode = [&](const table::Row& row) -> Result<std::size_t> {
    ItemLane& lane = lanes[row.lane];
    const std::size_t before = lane.items.size();
    if (lane.count++ != 0) lane.items.push_back(',');
    const std::string_view directory = row.directory.text();
    const bool has_path = table_rows && directory.size() > table_bytes;
    AppendTableRow(lane.items, row.item, has_path ? directory.substr(table_bytes + 1) : "",
                   projection);
    return lane.items.size() - before;
  };
  SHEAF_ASSIGN(const table::ReadOutcome outcome, ReadPage(call, plan, options, encode));
  ScanReply reply(call.response, projection, 0);
  for (const ItemLane& lane : lanes) reply.AddEncoded(lane.items, lane.count);
  reply.Finish(outcome.next_marker, outcome.rows_read);
  return {};
}

Status ReplyWithColumns(Call& call, const table::Plan& plan, const table::ReadOptions& options,
                        const ColumnsRequest& columns) {
  std::vector<ColumnLane> lanes(options.lanes, {ColumnBlocks(columns)});
  const auto encode = [&](const table::Row& row) { return lanes[row.lane].blocks.Add(row); };
  SHEAF_ASSIGN(const table::ReadOutcome outcome, ReadPage(call, plan, options, encode));
  std::string& body = call.response.body;
  AppendColumnsHead(body, columns, outcome.next_marker);
  for (ColumnLane& lane : lanes) lane.blocks.AppendTo(body);
  call.content_type = "application/octet-stream";
  AddRowsReadHeader(call.response, outcome.rows_read);
  return {};
}

Status ReplyWithGroups(Call& call, const table::Plan& plan, const table::ReadOptions& options,
                       const table::Aggregation& aggregation,
                       const std::optional<ColumnsRequest>& columns) {
  SHEAF_ASSIGN(const table::AggregateInput input, InputOfAggregation(call, aggregation, columns));
  std::deque<GroupLane> lanes;
  while (lanes.size() < options.lanes) lanes.emplace_back(aggregation, input);
  const auto add = [&](const table::Row& row) { return lanes[row.lane].Add(row); };
  SHEAF_ASSIGN(const table::ReadOutcome outcome,
               ReadPage(call, plan, options, add, limits::kGroupPageBytes));
  for (; lanes.size() > 1; lanes.pop_back()) lanes.front().AddAll(lanes.back());
  if (columns) return ReplyWithGroupBlocks(call, aggregation, *columns, lanes.front(), outcome);
  ReplyWithGroupItems(call, aggregation, lanes.front(), outcome);
  return {};
}

std::vector<std::string_view> NamesOfColumns(const ColumnsRequest& columns) {
  std::vector<std::string_view> names;
  names.reserve(columns.fields.size());
  for (const Field& field : columns.fields) names.emplace_back(field.name);
  return names;
}

Status AddPartitionHeaders(Call& call, const table::Plan& plan) {
  SHEAF_ASSIGN(const table::SplitPlan splits, table::Split(call.session, plan, 1));
  call.response.AddHeader("X-Sheaf-Partitions-Total", std::to_string(splits.partitions_total));
  call.response.AddHeader("X-Sheaf-Partitions-Read", std::to_string(splits.partitions_read));
  return {};
}

Status ReplyWithPage(Call& call) {
  const Members& members = call.members;
  call.response.Clear();
  SHEAF_ASSIGN(const auto columns, ColumnsMember(members));
  if (columns && members.json().Find("TableRows")) {
    return Invalid("TableRows names items, and Columns gives none; leave out one of them");
  }
  SHEAF_ASSIGN(const Projection* projection,
               call.decoder.AttributesToGet(members, Projection::Use::kScan));
  SHEAF_ASSIGN(const auto aggregation, AggregationMembers(members));
  PlannedQuery planned;
  SHEAF_TRY(planned.Prepare(call, aggregation ? aggregation->Columns()
                                  : columns   ? NamesOfColumns(*columns)
                                              : projection->Listed()));
  const table::Plan& plan = planned.plan();
  SHEAF_ASSIGN(const std::optional<std::int64_t> limit, members.Int("Limit", 0));
  SHEAF_ASSIGN(const bool explain, members.Flag("Explain"));
  static const std::size_t cpus = UsableCpus();
  table::ReadOptions options{.lanes = plan.spec.order_by.empty() ? cpus : 1,
                             .split = planned.split(),
                             .budget = table::ReadBudget()};
  options.limit = limit.value_or(0);
  SHEAF_ASSIGN(options.marker, members.Text("Marker"));
  // A client counts its limit down, so only that of a first page says what it wants.
  options.follows_index =
      options.marker.empty() && options.limit != 0 && options.limit < limits::kIndexPassLimit;

  SHEAF_TRY(aggregation ? ReplyWithGroups(call, plan, options, *aggregation, columns)
            : columns   ? ReplyWithColumns(call, plan, options, *columns)
                        : ReplyWithItems(call, plan, options, *projection));
  call.response.AddHeader("X-Sheaf-Access", NameOf(plan.access));
  if (plan.seek) call.response.AddHeader("X-Sheaf-Index", plan.seek->index->name);
  return explain ? AddPartitionHeaders(call, plan) : Status();
}

Status ReplyWithPlan(Call& call) {
  PlannedQuery planned;
  SHEAF_TRY(planned.Prepare(call));
  SHEAF_ASSIGN(const std::optional<std::int64_t> max_splits, call.members.Int("MaxSplits", 1));
  SHEAF_ASSIGN(const std::string filter, CarriedMembers(call.members, planned.plan().spec));
  SHEAF_ASSIGN(table::SplitPlan result,
               table::Split(call.session, planned.plan(), max_splits.value_or(0)));
  if (const std::size_t room = limits::kReplyBytes / filter.size(); result.splits.size() > room) {
    SHEAF_ASSIGN(result,
                 table::Split(call.session, planned.plan(), std::max<std::size_t>(room, 1)));
  }

  JsonWriter json(call.response.body);
  json.BeginObject().Member("Access", NameOf(planned.plan().access));
  if (planned.plan().seek) json.Member("Index", planned.plan().seek->index->name);
  json.Member("PartitionsTotal", result.partitions_total);
  json.Member("PartitionsRead", result.partitions_read);
  json.Key("Splits").BeginArray();
  for (const std::string& split : result.splits) {
    std::string bytes;
    AppendSized(bytes, filter);
    json.Value(Seal(kSplitPurpose, bytes.append(split)));
  }
  json.EndArray().EndObject();
  return {};
}

}  // namespace

Status Query(Call& call) {
  const Members& members = call.members;
  SHEAF_TRY(members.Only({kFilter, kValues, "AttributesToGet", "Columns", "Aligned", "Limit",
                          "Marker", "Split", "Explain", "OrderBy", "Reverse", "MissingLast",
                          "UseIndexes", "TableRows", "Aggregates", "GroupBy", "Shapes"}));
  // The first few rows of an order are quick enough for an event loop.
  if (!members.json().Find("OrderBy")) SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const std::string_view marker, members.Text("Marker"));
  SHEAF_ASSIGN(const std::string_view split, members.Text("Split"));
  const bool is_first = marker.empty() && split.empty();
  Status read = store::ReadPinned(
      call.session, call.target.path, [&] { return ReplyWithPage(call); },
      [&] { return is_first; });
  if (!read && read.error().code == Code::kNotFound && !is_first) {
    return store::TableGone(call.target.path);
  }
  return read;
}

Status PlanQuery(Call& call) {
  SHEAF_TRY(call.members.Only(
      {kFilter, kValues, "MaxSplits", "OrderBy", "Reverse", "MissingLast", "UseIndexes"}));
  SHEAF_TRY(call.session.RequireBlocking());
  return store::ReadPinned(call.session, call.target.path, [&] { return ReplyWithPlan(call); });
}

}  // namespace sheaf::v3io

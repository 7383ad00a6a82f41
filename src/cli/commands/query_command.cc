#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/commands/aggregate_query.h"
#include "cli/commands/column_check.h"
#include "cli/commands/commands.h"
#include "cli/commands/typed_text.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "cli/output/csv_printer.h"
#include "cli/output/export_check.h"
#include "cli/output/row_printer.h"
#include "client/plain_json.h"
#include "expr/expression.h"
#include "import/csv_text.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;
using Names = std::vector<std::string>;

struct QueryOptions {
  std::string table;
  std::string filter;
  std::optional<std::string> key;
  std::optional<std::string> from;
  std::optional<std::string> before;
  std::string columns;
  AggregateOptions aggregate;
  std::optional<std::string> order_by;
  bool reverse = false;
  bool missing_last = false;
  bool no_indexes = false;
  std::optional<std::int64_t> limit;
  std::string format;
  FormatOptions shorthand;
  bool explain = false;
  BindingOptions bindings;
};

// Puts an item's attributes in the order of the columns.
class RowProjector {
 public:
  // It refers to `columns`.
  explicit RowProjector(const Names& columns) : cells_(columns.size()) {
    for (const std::string& name : columns) index_of_.emplace(name, index_of_.size());
  }

  Status Arrange(Json item) {
    std::ranges::fill(cells_, std::nullopt);
    others_.clear();
    blobs_.clear();
    SHEAF_TRY(item.ForEachMember([&](std::string_view name, Json typed) -> Status {
      SHEAF_ASSIGN(const Value value, ParseTypedValue(typed, blobs_));
      if (const auto column = index_of_.find(name); column != index_of_.end()) {
        cells_[column->second] = value;
      } else if (name != "__name") {
        others_.push_back({name, value});
      }
      return {};
    }));
    return {};
  }

  // These last as long as the item.
  std::span<const std::optional<Value>> cells() const { return cells_; }
  std::span<const Attribute> others() const { return others_; }

 private:
  absl::flat_hash_map<std::string_view, std::size_t, std::hash<std::string_view>, std::equal_to<>>
      index_of_;
  std::vector<std::optional<Value>> cells_;
  std::vector<Attribute> others_;
  BlobStore blobs_;
};

// Looks for typing mistakes that would silently match no row. Syntax errors are left to the server.
Status CheckFilter(Client& client, const QueryOptions& options, PathView table,
                   const importing::StoredTable& stored) {
  JsonObject request;
  SHEAF_TRY(options.bindings.AddTo(request));
  std::string text = request.Text();
  JsonParser parser;
  SHEAF_ASSIGN(const Json json, parser.Parse(text));
  BlobStore blobs;
  SHEAF_ASSIGN(std::vector<Attribute> bindings,
               client::ParseTypedItem(json.Find("ExpressionValues").value_or(json), blobs));
  for (Attribute& binding : bindings) binding.name.remove_prefix(1);
  std::ranges::sort(bindings, {}, &Attribute::name);
  expr::Condition filter;
  if (!filter.Parse(options.filter, bindings)) return {};
  std::vector<std::string_view> names = filter.Names();
  std::erase_if(names,
                [&](std::string_view name) { return TestsPresenceOf(options.filter, name); });
  SHEAF_TRY(CheckColumnsExist(client, table, stored, Names(names.begin(), names.end()),
                              ". If it is a value, put it in quotes"));
  WarnOfBareDate(options.filter);
  if (stored.schema) WarnOfMismatchedTypes(filter, *stored.schema);
  return {};
}

class Query {
 public:
  Query(Client& client, const QueryOptions& options, PathView table, importing::StoredTable stored)
      : client_(client), options_(options), table_(table), stored_(std::move(stored)) {}

  Status Run() {
    SHEAF_TRY(CheckFilter(client_, options_, table_, stored_));
    AddColumns(NamedColumns(options_.columns));
    SHEAF_TRY(CheckColumnsExist(client_, table_, stored_, columns_));

    if (!options_.filter.empty()) request_.String("FilterExpression", options_.filter);
    SHEAF_TRY(options_.bindings.AddTo(request_));
    if (options_.no_indexes) request_.Bool("UseIndexes", false);
    if (options_.aggregate.any()) return RunAggregates();
    if (options_.order_by) {
      SHEAF_TRY(CheckColumnsExist(client_, table_, stored_, Names{*options_.order_by}));
      request_.String("OrderBy", *options_.order_by).Bool("Reverse", options_.reverse);
      request_.Bool("MissingLast", options_.missing_last);
    }
    const std::string plan_request = request_.Text();
    const bool wants_all = columns_.empty() || options_.columns.find('*') != std::string::npos;
    request_.String("AttributesToGet", "__name," + (columns_.empty() ? "*" : options_.columns));
    if (options_.explain) return Explain(plan_request, [&] { return CountRows(); });

    if (wants_all && stored_.schema) {
      for (const Field& field : stored_.schema->fields) AddColumns({field.name});
    } else if (wants_all) {
      AddColumns({"__name"});
    }
    return options_.format == "csv" ? PrintCsv() : PrintRows();
  }

 private:
  void AddColumns(const Names& names) {
    for (const std::string& name : names) {
      if (added_.insert(name).second) columns_.push_back(name);
    }
  }

  Status ForEachRow(absl::FunctionRef<Status(const RowProjector&)> visit) {
    RowProjector row(columns_);
    return client_.Scan("Query", table_, request_, options_.limit, [&](Json items) {
      return items.ForEachElement([&](Json item) -> Status {
        SHEAF_TRY(row.Arrange(item));
        return visit(row);
      });
    });
  }

  FormatOptions Format() const {
    const bool is_typed = options_.format == "typed";
    return {.json = is_typed || options_.format == "jsonl",
            .table = options_.format == "table",
            .marks = is_typed ? Marks::kAll : Marks::kScalars};
  }

  Status PrintRows() {
    const bool is_typed = options_.format == "typed";
    const FormatOptions format = Format();
    if (is_typed) SHEAF_TRY(PrintJsonLines(importing::TypedExportHeader(stored_, columns_)));
    RowPrinter printer(format, columns_);
    std::optional<ExportCheck> check;
    if (!is_typed && !format.WantsTable()) {
      check.emplace(ExportCheck::Format::kJsonLines, columns_, stored_.schema);
    }
    std::vector<Attribute> attributes;
    SHEAF_TRY(ForEachRow([&](const RowProjector& row) {
      if (check) check->Add(row.cells(), row.others());
      attributes.clear();
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (row.cells()[i]) attributes.push_back({columns_[i], *row.cells()[i]});
      }
      attributes.insert(attributes.end(), row.others().begin(), row.others().end());
      return printer.Add(attributes);
    }));
    SHEAF_TRY(printer.Finish());
    if (check) check->Report();
    return {};
  }

  // A header depends on all the rows below it: items may have more attributes than a schema lists,
  // and it announces guards. Returns whether there are any.
  Result<bool> CompleteColumns() {
    std::set<std::string, std::less<>> names;
    bool has_guards = false;
    const auto check = [&](const Value& value) {
      has_guards |= value.type() == Value::Type::kString && importing::NeedsGuard(value.bytes());
    };
    SHEAF_TRY(ForEachRow([&](const RowProjector& row) -> Status {
      for (const std::optional<Value>& cell : row.cells()) {
        if (cell) check(*cell);
      }
      for (const auto& [name, value] : row.others()) {
        if (!names.contains(name)) names.emplace(name);
        check(value);
      }
      return {};
    }));
    AddColumns({names.begin(), names.end()});
    return has_guards;
  }

  Status PrintCsv() {
    SHEAF_ASSIGN(const bool has_guards, CompleteColumns());
    CsvPrinter printer(columns_, stored_.schema, has_guards);
    ExportCheck check(ExportCheck::Format::kCsv, columns_, stored_.schema);
    SHEAF_TRY(ForEachRow([&](const RowProjector& row) -> Status {
      check.Add(row.cells(), {});
      if (row.others().empty()) return printer.Add(row.cells());
      return Invalid(
          "an item got the attribute {} after the header was written, so the export is "
          "incomplete; run it again, name the columns in --columns, or use --format jsonl",
          Quote(row.others().front().name));
    }));
    SHEAF_TRY(printer.Flush());
    check.Report();
    return {};
  }

  Status RunAggregates() {
    SHEAF_ASSIGN(const table::Aggregation aggregation, options_.aggregate.Parse());
    const std::vector<std::string_view> read = aggregation.Columns();
    SHEAF_TRY(CheckColumnsExist(client_, table_, stored_, Names(read.begin(), read.end())));
    MergedGroups groups(aggregation);
    const Names& columns = groups.columns();
    const auto sorted = std::ranges::find(columns, options_.order_by.value_or(columns.front()));
    if (sorted == columns.end()) {
      return Invalid("--order-by sorts the groups here; give it one of {}",
                     terminal::Joined(columns, ", "));
    }
    std::vector<MergedGroups::Row> rows;
    const auto fetch = [&]() -> Result<std::int64_t> {
      SHEAF_TRY(groups.Fetch(client_, table_, request_));
      SHEAF_ASSIGN(rows, groups.Rows());
      if (options_.order_by) {
        SortGroups(rows, sorted - columns.begin(), options_.reverse, options_.missing_last);
      }
      rows.resize(std::min<std::size_t>(rows.size(), options_.limit.value_or(INT64_MAX)));
      return std::ssize(rows);
    };
    if (options_.explain) return Explain(request_.Text(), fetch);
    SHEAF_TRY(fetch());
    return options_.format == "csv" ? PrintGroupsAsCsv(columns, stored_.schema, rows)
                                    : PrintGroups(Format(), columns, rows);
  }

  Result<std::int64_t> CountRows() {
    std::int64_t returned = 0;
    SHEAF_TRY(client_.Scan("Query", table_, request_, options_.limit, [&](Json items) -> Status {
      returned += items.size();
      return {};
    }));
    return returned;
  }

  // `run` returns how many rows the query gave.
  Status Explain(const std::string& plan_request, absl::FunctionRef<Result<std::int64_t>()> run) {
    SHEAF_ASSIGN(const Json plan,
                 client_.Call("PlanQuery", client::Directory(table_), plan_request));
    const auto number = [&](std::string_view name) {
      const std::optional<Json> member = plan.Find(name);
      return Value::Int(member ? member->AsInt().value_or(0) : 0);
    };
    const std::string access(client::StringMember(plan, "Access"));
    const std::string index(client::StringMember(plan, "Index"));
    std::vector<Attribute> record = {{"access", Value::String(access)}};
    if (!index.empty()) record.push_back({"index", Value::String(index)});
    record.push_back({"partitions_total", number("PartitionsTotal")});
    record.push_back({"partitions_read", number("PartitionsRead")});
    const std::int64_t read_before = client_.rows_read();
    SHEAF_ASSIGN(const std::int64_t returned, run());
    record.push_back({"rows_read", Value::Int(client_.rows_read() - read_before)});
    record.push_back({"rows_returned", Value::Int(returned)});
    return PrintRecord({.json = options_.format == "jsonl", .table = options_.format == "table"},
                       record);
  }

  Client& client_;
  const QueryOptions& options_;
  const PathView table_;
  const importing::StoredTable stored_;
  JsonObject request_;
  Names columns_;
  std::set<std::string> added_;
};

// Adds the terms that --key, --from and --before stand for to the filter.
Status AddKeyTerms(Client& client, PathView table, QueryOptions& options) {
  if (!options.key && !options.from && !options.before) return {};
  SHEAF_ASSIGN(const client::TableDefinition definition, client::DescribeTable(client, table));
  Names terms;
  if (!Trim(options.filter).empty()) terms.push_back(fmt::format("({})", options.filter));
  const auto add = [&](std::string_view flag, const std::optional<std::string>& text,
                       std::size_t key, std::string_view test) -> Status {
    if (!text) return {};
    if (key >= definition.keys.size()) {
      return Invalid("{} has no {} for --{}; use --filter, or `sheaf scan`, which goes by names",
                     table.text(), key == 0 ? "key column" : "sorting key", flag);
    }
    BlobStore blobs;
    SHEAF_ASSIGN(const Value value, AsValueOf(definition.keys[key], Value::String(*text), blobs));
    if (key > 0 && value.type() == Value::Type::kBlob) {
      return Invalid("a filter cannot order binary keys; give --{} to `sheaf scan`", flag);
    }
    terms.push_back(fmt::format("`{}` {} :__{}", definition.keys[key].name, test, flag));
    AppendPlainJson(options.bindings.values.emplace_back(fmt::format("__{}=", flag)), value,
                    Marks::kAll);
    return {};
  };
  SHEAF_TRY(add("key", options.key, 0, "=="));
  SHEAF_TRY(add("from", options.from, 1, ">="));
  SHEAF_TRY(add("before", options.before, 1, "<"));
  options.filter = terminal::Joined(terms, " AND ");
  return {};
}

Status RunQuery(Client& client, const QueryOptions& given) {
  QueryOptions options = given;
  if (given.shorthand.json + given.shorthand.table + !given.format.empty() > 1) {
    return Invalid("--format, --json and --table each choose the format; give one of them");
  }
  if (given.shorthand.json) options.format = "jsonl";
  if (given.shorthand.table) options.format = "table";
  if (const std::string& format = options.format; !format.empty() && format != "table" &&
                                                  format != "csv" && format != "jsonl" &&
                                                  format != "typed") {
    return Invalid("--format is table, csv, jsonl or typed, not {}", Quote(format));
  }
  if (options.explain && (options.format == "csv" || options.format == "typed")) {
    return Invalid("--explain prints a plan and no rows; use --format table or jsonl");
  }
  if (!options.order_by && (options.reverse || options.missing_last)) {
    return Invalid("rows have no order without --order-by; name a column with that flag");
  }
  if (options.aggregate.any() && !options.columns.empty()) {
    return Invalid("--columns is for rows; name the columns of groups with --group-by");
  }
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  SHEAF_ASSIGN(importing::StoredTable stored, importing::FetchTable(client, table));
  SHEAF_TRY(AddKeyTerms(client, table, options));
  return Query(client, options, table, std::move(stored)).Run();
}

}  // namespace

Command QueryCommand() {
  auto options = std::make_shared<QueryOptions>();
  return {
      .name = "query",
      .summary = "Read, aggregate or export a table's rows, by the cheapest plan",
      .details = "Without --format, a terminal gets a table and anything else JSON Lines.",
      .examples = {R"(sheaf query bigdata/accounts --filter "owner == 'ann' and balance > 100")",
                   "sheaf query bigdata/accounts --filter 'owner == :who' --text who=ann --explain",
                   R"(sheaf query bigdata/orders -f "status == 'open'" --order-by placed -r -n 20)",
                   "sheaf query bigdata/trips --count --aggregate 'sum(km)' --group-by month",
                   "sheaf query bigdata/accounts --format csv > accounts.csv"},
      .arguments = {{"TABLE", &options->table, "CONTAINER/TABLE"},
                    {"-f,--filter CONDITION", &options->filter, "Only the rows that match"},
                    {"-k,--key KEY", &options->key, "Only the rows with this key"},
                    {"--from KEY", &options->from, "Only sorting keys from this one on"},
                    {"--before KEY", &options->before, "Only sorting keys below this one"},
                    {"-c,--columns A,B", &options->columns, "Only these columns, in this order"},
                    {"--count", &options->aggregate.count, "Print how many rows match"},
                    {"-a,--aggregate F(COLUMN)", &options->aggregate.aggregates,
                     "Print a column's count, sum, min, max or avg"},
                    {"-g,--group-by A,B", &options->aggregate.group_by,
                     "Print a row for each combination of these columns' values"},
                    {"--order-by COLUMN", &options->order_by,
                     "Sort by this column, which a sorting key or an index must order"},
                    {"-r,--reverse", &options->reverse, "Highest first, after rows that lack it"},
                    {"--missing-last", &options->missing_last,
                     "Rows that lack it last, also in reverse"},
                    {"--no-indexes", &options->no_indexes, "Plan by the table's own keys alone"},
                    {"-n,--limit N", &options->limit, "At most this many rows"},
                    {"--format FORMAT", &options->format,
                     "table, csv, jsonl, or typed for an exact copy"},
                    options->shorthand.JsonFlag(),
                    options->shorthand.TableFlag(),
                    {"--explain", &options->explain, "Run it, and print its cost instead of rows"},
                    options->bindings.ValueFlag(),
                    options->bindings.TextFlag()},
      .run = WithClient(RunQuery, options)};
}

}  // namespace sheaf::cli

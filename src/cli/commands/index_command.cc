#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "client/table_definition.h"
#include "terminal/progress.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

using client::IndexDescription;

// Describing a large table takes some work on a cluster, so the pauses grow.
constexpr std::chrono::milliseconds kFirstBuildPause{50};
constexpr std::chrono::milliseconds kLongestBuildPause{1000};

struct IndexOptions {
  std::string table;
  std::string name;
  std::vector<std::string> key;
  std::vector<std::string> sorting_key;
  std::vector<std::string> include;
  bool unique = false;
  bool no_wait = false;
  FormatOptions format;
};

// For a flag that repeats and takes commas. An empty name stays, for the server to refuse.
Result<std::vector<std::string>> IndexColumns(std::span<const std::string> lists) {
  std::vector<std::string> columns;
  for (std::string_view rest : lists) {
    if (!IsUtf8(rest)) return Invalid("{} is not UTF-8; convert it first", Quote(rest));
    do {
      columns.emplace_back(Trim(TakeUntil(rest, ',')));
    } while (!rest.empty());
  }
  return columns;
}

// Nullopt if the table has none of this name.
Result<std::optional<IndexDescription>> FindIndex(client::Client& client, PathView table,
                                                  std::string_view name) {
  SHEAF_ASSIGN(const client::TableDefinition definition, client::DescribeTable(client, table));
  const auto found = std::ranges::find(definition.indexes, name, &IndexDescription::name);
  return found != definition.indexes.end() ? std::optional(*found) : std::nullopt;
}

Result<IndexDescription> AwaitBuild(client::Client& client, PathView table,
                                    IndexDescription index) {
  terminal::ProgressBar bar("Building");
  for (auto pause = kFirstBuildPause; index.is_building();
       pause = std::min(2 * pause, kLongestBuildPause)) {
    bar.Show(static_cast<double>(index.percent_done) / 100);
    std::this_thread::sleep_for(pause);
    Result<std::optional<IndexDescription>> latest = FindIndex(client, table, index.name);
    if (!latest) {
      return Within("the index was created, but its build could not be followed", latest.error());
    }
    if (!*latest) {
      return Fail(Code::kNotFound, "the index {} was dropped before its build ended",
                  Quote(index.name));
    }
    index = **std::move(latest);
  }
  return index;
}

Status CreateIndex(client::Client& client, const IndexOptions& options) {
  if (options.key.empty() && options.sorting_key.empty()) {
    return Invalid("name the index's columns, like --key status --sorting-key placed");
  }
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  client::JsonObject request;
  request.String("Name", options.name).Bool("Unique", options.unique);
  for (const auto& [member, lists] : {std::pair("Key", &options.key),
                                      {"SortingKey", &options.sorting_key},
                                      {"Include", &options.include}}) {
    SHEAF_ASSIGN(const std::vector<std::string> columns, IndexColumns(*lists));
    request.Strings(member, columns);
  }
  const Result<Json> created = client.Call("CreateIndex", client::Directory(table), request.Text());
  if (!created && created.error().code == Code::kNotEmpty) {
    return Fail(Code::kItemExists,
                "{} has an index named {}; choose another name, or use `sheaf index drop`",
                table.view().text(), Quote(options.name));
  }
  SHEAF_TRY(created);
  SHEAF_ASSIGN(IndexDescription index, client::ParseIndexDescription(*created));
  if (!options.no_wait) {
    SHEAF_ASSIGN(index, AwaitBuild(client, table, index));
  }
  if (!index.has_failed()) return {};
  return Invalid("the build of {} failed: {}. Then create it again", Quote(index.name),
                 index.cause);
}

Status ListIndexes(client::Client& client, const IndexOptions& options) {
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  SHEAF_ASSIGN(const client::TableDefinition definition, client::DescribeTable(client, table));
  RowPrinter printer(options.format, {"name", "key", "sorting_key", "include", "unique", "state"});
  for (const IndexDescription& index : definition.indexes) {
    BlobStore texts;
    std::vector<Attribute> row = {{"name", Value::String(index.name)}};
    for (const auto& [role, columns] : {std::pair("key", &index.key),
                                        {"sorting_key", &index.sorting_key},
                                        {"include", &index.include}}) {
      if (columns->empty()) continue;
      row.push_back({role, Value::String(texts.emplace_front(terminal::Joined(*columns, ",")))});
    }
    row.push_back({"unique", Value::Bool(index.is_unique)});
    row.push_back({"state", Value::String(index.state)});
    if (index.is_building()) {
      row.push_back({"percent_done", Value::Int(index.percent_done)});
      row.push_back({"rows_done", Value::Int(index.rows_done)});
    }
    if (index.has_failed()) row.push_back({"cause", Value::String(index.cause)});
    SHEAF_TRY(printer.Add(row));
  }
  return printer.Finish();
}

Status DropIndex(client::Client& client, const IndexOptions& options) {
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  SHEAF_ASSIGN(const auto index, FindIndex(client, table, options.name));
  if (!index) {
    return Fail(Code::kNotFound, "{} has no index named {}; `sheaf index list` shows those it has",
                table.view().text(), Quote(options.name));
  }
  SHEAF_TRY(client.Call("DropIndex", client::Directory(table),
                        client::JsonObject().String("Name", options.name).Text()));
  return {};
}

}  // namespace

Command IndexCommand() {
  auto options = std::make_shared<IndexOptions>();
  const Argument table{"TABLE", &options->table, "The table, as CONTAINER/TABLE"};
  const Argument name{"NAME", &options->name, "What the index is called"};
  return {
      .name = "index",
      .summary = "Create, list and drop a table's secondary indexes",
      .details = "Queries choose an index by themselves, and `sheaf query --explain` names it.",
      .examples = {"sheaf index create bigdata/orders by_status --key status --sorting-key placed",
                   "sheaf index list bigdata/orders"},
      .subcommands = {
          {.name = "create",
           .summary = "Create an index, and wait until it is built",
           .details = "Writes go on during the build, and it goes on if this command is stopped.\n"
                      "Without --key the index is local: another order within each row group.",
           .examples =
               {"sheaf index create bigdata/orders by_status --key status --sorting-key placed",
                "sheaf index create bigdata/users by_email --key email --unique"},
           .arguments =
               {table,
                name,
                {"-k,--key COLUMNS", &options->key, "What filters test with == or IN"},
                {"-s,--sorting-key COLUMNS", &options->sorting_key, "Order the rows of each key"},
                {"--include COLUMNS", &options->include, "Copied into the index, or * for all"},
                {"--unique", &options->unique, "No two items may share its key and sorting key"},
                {"--no-wait", &options->no_wait, "Return while it is still building"}},
           .run = WithClient(CreateIndex, options)},
          {.name = "list",
           .summary = "List a table's indexes, each with its state",
           .examples = {"sheaf index list bigdata/orders"},
           .arguments = {table, options->format.JsonFlag(), options->format.TableFlag()},
           .run = WithClient(ListIndexes, options)},
          {.name = "drop",
           .summary = "Drop an index, and leave the items as they are",
           .examples = {"sheaf index drop bigdata/orders by_status"},
           .arguments = {table, name},
           .run = WithClient(DropIndex, options)}}};
}

}  // namespace sheaf::cli

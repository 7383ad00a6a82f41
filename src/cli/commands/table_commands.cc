#include "base/limits.h"
#include "cli/commands/commands.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;

struct TableOptions {
  Argument TableArgument() { return {"TABLE", &table, "The table, as CONTAINER/TABLE"}; }

  std::string table;
  FormatOptions format;
};

Result<Json> CallOnTable(Client& client, std::string_view function, const TableOptions& options,
                         const JsonObject& request = {}) {
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.table));
  return client.Call(function, client::Directory(path), request.Text());
}

struct ExpiryOptions : TableOptions {
  std::int64_t seconds = 0;
};

Status ShowExpiry(Client& client, const ExpiryOptions& options) {
  SHEAF_ASSIGN(const Json table, CallOnTable(client, "DescribeTable", options));
  const Attribute record[] = {
      {"ttl_seconds", Value::Int(client::IntMember(table, "TimeToLive").value_or(0))}};
  return PrintRecord(options.format, record);
}

Status SetExpiry(Client& client, const ExpiryOptions& options) {
  SHEAF_TRY(
      CallOnTable(client, "SetTable", options, JsonObject().Int("TimeToLive", options.seconds)));
  return {};
}

Status ClearExpiry(Client& client, const ExpiryOptions& options) {
  // SetTable would create a table whose name was mistyped.
  SHEAF_TRY(CallOnTable(client, "DescribeTable", options));
  SHEAF_TRY(CallOnTable(client, "SetTable", options, JsonObject().Bool("ClearTimeToLive", true)));
  return {};
}

struct RegionOptions : TableOptions {
  std::string key;
  std::int64_t first = 1;
  std::optional<std::int64_t> last;
};

// Valid until the client's next request.
Result<std::vector<Json>> RegionsOf(Client& client, const TableOptions& options) {
  SHEAF_ASSIGN(const Json table, CallOnTable(client, "DescribeTable", options));
  SHEAF_ASSIGN(const Json list, client::Member(table, "Regions"));
  std::vector<Json> regions;
  SHEAF_TRY(list.ForEachElement([&](Json region) -> Status {
    regions.push_back(region);
    return {};
  }));
  return regions;
}

Status ListRegions(Client& client, const RegionOptions& options) {
  SHEAF_ASSIGN(const std::vector<Json> regions, RegionsOf(client, options));
  RowPrinter printer(options.format);
  std::int64_t number = 0;
  for (const Json region : regions) {
    const std::optional<Json> oversized = region.Find("Oversized");
    SHEAF_TRY(printer.Add({{"region", Value::Int(++number)},
                           {"bytes", Value::Int(client::IntMember(region, "Bytes").value_or(0))},
                           {"oversized", Value::Bool(oversized && oversized->AsBool() == true)},
                           {"start", Value::String(client::StringMember(region, "Start"))},
                           {"end", Value::String(client::StringMember(region, "End"))}}));
  }
  return printer.Finish();
}

Status SplitRegion(Client& client, const RegionOptions& options) {
  SHEAF_TRY(CallOnTable(client, "SplitRegion", options, JsonObject().String("At", options.key)));
  return {};
}

Status MergeRegions(Client& client, const RegionOptions& options) {
  SHEAF_ASSIGN(const std::vector<Json> regions, RegionsOf(client, options));
  const std::int64_t last = options.last.value_or(std::ssize(regions));
  if (options.first > last || last > std::ssize(regions)) {
    return Invalid(
        "{} has the regions 1 to {}; choose --first and --last among them, in that order",
        options.table, regions.size());
  }
  JsonObject request;
  request.String("Start", client::StringMember(regions[options.first - 1], "Start"))
      .String("End", client::StringMember(regions[last - 1], "End"));
  SHEAF_TRY(CallOnTable(client, "MergeRegions", options, request));
  return {};
}

}  // namespace

Command ExpiryCommand() {
  auto options = std::make_shared<ExpiryOptions>();
  const Argument table = options->TableArgument();
  return {
      .name = "expiry",
      .summary = "Show, set and clear a table's default time to live",
      .details =
          "The default applies to later writes that give no time to live. Partitions "
          "inherit it.",
      .examples = {"sheaf expiry set bigdata/sessions 3600", "sheaf expiry show bigdata/sessions"},
      .subcommands = {
          {.name = "show",
           .summary = "Print the default in effect; 0 means none",
           .examples = {"sheaf expiry show bigdata/sessions"},
           .arguments = {table, options->format.JsonFlag(), options->format.TableFlag()},
           .run = WithClient(ShowExpiry, options)},
          {.name = "set",
           .summary = "Set the default, creating the table if it is missing",
           .examples = {"sheaf expiry set bigdata/sessions 3600"},
           .arguments = {table,
                         {"SECONDS",
                          &options->seconds,
                          "How long after a write its item expires; 0 for never",
                          {.max = limits::kTimeToLiveSeconds}}},
           .run = WithClient(SetExpiry, options)},
          {.name = "clear",
           .summary = "Remove the table's own default; a partition then inherits again",
           .examples = {"sheaf expiry clear bigdata/sessions"},
           .arguments = {table},
           .run = WithClient(ClearExpiry, options)}}};
}

Command RegionsCommand() {
  auto options = std::make_shared<RegionOptions>();
  const Argument table = options->TableArgument();
  return {
      .name = "regions",
      .summary = "List, split and merge a table's regions",
      .details =
          "A region is a range of whole row groups: the unit of a parallel scan. Regions also "
          "split and merge\nby themselves, by size.",
      .examples = {"sheaf regions list bigdata/trips", "sheaf regions split bigdata/trips ann"},
      .subcommands = {
          {.name = "list",
           .summary = "List the regions in order, with estimated sizes",
           .examples = {"sheaf regions list bigdata/trips"},
           .arguments = {table, options->format.JsonFlag(), options->format.TableFlag()},
           .run = WithClient(ListRegions, options)},
          {.name = "split",
           .summary = "Put a boundary just before a group; it stays until merged by hand",
           .examples = {"sheaf regions split bigdata/trips ann"},
           .arguments = {table, {"KEY", &options->key, "The group's sharding key"}},
           .run = WithClient(SplitRegion, options)},
          {.name = "merge",
           .summary = "Make neighbouring regions one, while reads and writes go on",
           .examples = {"sheaf regions merge bigdata/trips --first 2 --last 4",
                        "sheaf regions merge bigdata/trips"},
           .arguments = {table,
                         {"--first N", &options->first, "From this region of the list", {.min = 1}},
                         {"--last N",
                          &options->last,
                          "Up to and including this one (default: the last)",
                          {.min = 1}}},
           .run = WithClient(MergeRegions, options)}}};
}

}  // namespace sheaf::cli

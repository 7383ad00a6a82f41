#include "cli/commands/recovery_commands.h"

#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;

struct RecoveryOptions {
  std::string table;
  std::string destination;
  // An unset shell variable makes these empty, which must not pass for leaving them out.
  std::optional<std::string> to;
  std::optional<std::string> id;
  std::optional<std::string> at;
  std::string filter;
  bool replace = false;
  bool no_wait = false;
  bool cancel = false;
  bool dry_run = false;
  BindingOptions bindings;
  FormatOptions format;
};

Status AddDroppedBelow(Client& client, PathView directory, RowPrinter& printer) {
  std::string marker;
  do {
    JsonObject request;
    if (!marker.empty()) request.String("Marker", marker);
    SHEAF_ASSIGN(const Json page,
                 client.Call("ListDropped", client::Directory(directory), request.Text()));
    SHEAF_ASSIGN(const Json tables, client::Member(page, "Tables"));
    SHEAF_TRY(tables.ForEachElement([&](Json table) {
      const auto time = [&](std::string_view name) {
        return Value::Time({.seconds = client::IntMember(table, name).value_or(0)});
      };
      const std::string path =
          fmt::format("{}/{}", directory.container(), client::StringMember(table, "Path"));
      return printer.Add({{"table", Value::String(path)},
                          {"cause", Value::String(client::StringMember(table, "Cause"))},
                          {"dropped_at", time("DroppedAt")},
                          {"kept_until", time("KeptUntil")},
                          {"id", Value::String(client::StringMember(table, "Id"))}});
    }));
    marker = client::StringMember(page, "NextMarker");
  } while (!marker.empty());
  return {};
}

Status ListDroppedTables(Client& client, const RecoveryOptions& options) {
  std::vector<std::string> directories = {options.table};
  if (options.table.find_first_not_of('/') == std::string::npos) {
    SHEAF_ASSIGN(const auto containers, client.ListContainers());
    directories.resize(containers.size());
    for (std::size_t i = 0; i < containers.size(); ++i) directories[i] = containers[i].name;
  }
  RowPrinter printer(options.format, {"table", "cause", "dropped_at", "kept_until", "id"});
  for (const std::string& text : directories) {
    SHEAF_ASSIGN(const Path directory, ParseStorePath(text));
    SHEAF_TRY(AddDroppedBelow(client, directory, printer));
  }
  return printer.Finish();
}

Status UndropNamedTable(Client& client, const RecoveryOptions& options) {
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  SHEAF_ASSIGN(const Path to, ParseStorePath(options.to.value_or(options.table)));
  if (to.view().container() != table.view().container()) {
    return Invalid(
        "a table comes back only in its own container; choose a path in {}, and then use `sheaf "
        "table copy`",
        table.view().container());
  }
  JsonObject request;
  request.String("To", to.view().inside()).Bool("Replace", options.replace);
  if (options.id) request.String("Id", *options.id);
  const Result<Json> reply = client.Call("UndropTable", client::Directory(table), request.Text());
  if (reply) return {};
  if (reply.error().code == Code::kNotEmpty) {
    return Fail(Code::kNotEmpty,
                "{} exists, so nothing was changed; add --replace to swap the two, or choose "
                "another name with --to",
                to.view().text());
  }
  return Fail(reply.error());
}

Status PurgeNamedTable(Client& client, const RecoveryOptions& options) {
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  // Without an Id, the server would purge a live table at that path.
  std::vector<std::string> ids;
  std::string marker;
  do {
    SHEAF_ASSIGN(const Json page, client.Call("ListDropped", client::Directory(table),
                                              JsonObject().String("Marker", marker).Text()));
    SHEAF_ASSIGN(const Json tables, client::Member(page, "Tables"));
    SHEAF_TRY(tables.ForEachElement([&](Json dropped) {
      const std::string_view id = client::StringMember(dropped, "Id");
      if (client::StringMember(dropped, "Path") == table.view().inside() &&
          (!options.id || id == *options.id)) {
        ids.emplace_back(id);
      }
      return Status();
    }));
    marker = client::StringMember(page, "NextMarker");
  } while (!marker.empty());
  if (ids.empty()) {
    return Fail(Code::kNotFound,
                "no such table waits at {}; `sheaf table dropped` shows those that do",
                table.view().text());
  }
  for (const std::string& id : ids) {
    SHEAF_TRY(client.Call("DropTable", client::Directory(table),
                          JsonObject().Bool("Purge", true).String("Id", id).Text()));
  }
  return {};
}

Status CopyNamedTable(Client& client, const RecoveryOptions& options) {
  if (options.cancel && !options.id) return Invalid("--cancel needs the --id of the copy");
  SHEAF_ASSIGN(const Path from, ParseStorePath(options.table));
  SHEAF_ASSIGN(const Path to, ParseStorePath(options.destination));
  JsonObject members;
  members.String("To", to.view().inside()).String("ToContainer", to.view().container());
  if (options.at) members.String("At", *options.at);
  if (options.no_wait) members.Int("Wait", 0);
  if (options.cancel) members.Bool("Cancel", true);
  for (std::optional<std::string> id = options.id;;) {
    JsonObject request = members;
    if (id) request.String("Id", *id);
    Result<Json> reply = client.Call("CopyTable", client::Directory(from), request.Text());
    if (!reply) {
      const Code code = reply.error().code;
      if (!id || (code != Code::kUnavailable && code != Code::kStorage)) {
        return Fail(reply.error());
      }
      return Fail(code, "{}. To learn how the copy ends, repeat this command with --id {}",
                  reply.error().detail, *id);
    }
    id = client::StringMember(*reply, "Id");
    const std::string_view state = client::StringMember(*reply, "State");
    if (state == "running" && !options.no_wait) continue;
    const Attribute record[] = {{"table", Value::String(to.view().text())},
                                {"state", Value::String(state)},
                                {"rows", Value::Int(client::IntMember(*reply, "Rows").value_or(0))},
                                {"id", Value::String(*id)}};
    return PrintRecord(options.format, record);
  }
}

Status DeleteMatchingRows(Client& client, const RecoveryOptions& options) {
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  JsonObject members;
  members.String("FilterExpression", options.filter).Bool("DryRun", options.dry_run);
  SHEAF_TRY(options.bindings.AddTo(members));
  std::int64_t rows = 0;
  std::string marker;
  do {
    const Result<Json> page = client.Call("DeleteRows", client::Directory(table),
                                          JsonObject(members).String("Marker", marker).Text());
    if (!page && (rows == 0 || options.dry_run)) return Fail(page.error());
    if (!page) return Within(fmt::format("after deleting {} rows", rows), page.error());
    rows += client::IntMember(*page, "Rows").value_or(0);
    marker = client::StringMember(*page, "NextMarker");
  } while (!marker.empty());
  const Attribute record[] = {{options.dry_run ? "would_delete" : "deleted", Value::Int(rows)}};
  return PrintRecord(options.format, record);
}

}  // namespace

std::vector<Command> RecoveryCommands() {
  auto options = std::make_shared<RecoveryOptions>();
  const Argument table{"TABLE", &options->table, "The table, as CONTAINER/TABLE"};
  const Argument dropped{"TABLE", &options->table, "The path that the table had"};
  const Argument json = options->format.JsonFlag();
  const Argument as_table = options->format.TableFlag();
  return {
      {.name = "copy",
       .summary = "Copy a table beside its writers, as it is or as it was",
       .details = "The copy appears whole or not at all, and goes on if this command or the server "
                  "stops.\nInto an empty declared table, it gives the items that table's keys.",
       .examples = {"sheaf table copy bigdata/orders bigdata/orders-copy",
                    "sheaf table copy bigdata/orders bigdata/before --at 2025-01-31T09:00:00Z"},
       .arguments = {table,
                     {"DESTINATION", &options->destination,
                      "A free name, or an empty declared table"},
                     {"--at WHEN", &options->at,
                      "A past time, or Unix seconds, within a feed that keeps old images"},
                     {"--no-wait", &options->no_wait, "Print the copy's state, and let it go on"},
                     {"--id ID", &options->id, "Follow this copy, and begin none"},
                     {"--cancel", &options->cancel, "End the copy that --id names"},
                     json,
                     as_table},
       .run = WithClient(CopyNamedTable, options)},
      {.name = "delete-rows",
       .summary = "Delete the rows that match a filter, and count them",
       .examples = {"sheaf table delete-rows bigdata/orders \"status == 'test'\" --dry-run"},
       .arguments = {table,
                     {"FILTER", &options->filter, "A condition, as for `sheaf query`"},
                     {"--dry-run", &options->dry_run, "Only count them"},
                     options->bindings.ValueFlag(),
                     options->bindings.TextFlag(),
                     json,
                     as_table},
       .run = WithClient(DeleteMatchingRows, options)},
      {.name = "dropped",
       .summary = "List the dropped and replaced tables that can still come back",
       .examples = {"sheaf table dropped", "sheaf table dropped bigdata/shop"},
       .arguments = {{"[PATH]", &options->table, "A container or a directory; by default, all"},
                     json,
                     as_table},
       .run = WithClient(ListDroppedTables, options)},
      {.name = "undrop",
       .summary = "Bring back a dropped or replaced table",
       .examples = {"sheaf table undrop bigdata/orders",
                    "sheaf table undrop bigdata/orders --to bigdata/orders-old"},
       .arguments = {dropped,
                     {"--to PATH", &options->to, "Another path for it, in the same container"},
                     {"--id ID", &options->id, "Which one; by default the latest"},
                     {"--replace", &options->replace,
                      "Swap it with the table that stands there, which then waits in its turn"}},
       .run = WithClient(UndropNamedTable, options)},
      {.name = "purge",
       .summary = "Free dropped and replaced tables now, for good",
       .details = "A live table at that path stays. `sheaf rm -r --purge` drops and frees one.",
       .examples = {"sheaf table purge bigdata/orders"},
       .arguments = {dropped, {"--id ID", &options->id, "Only this one; by default all there"}},
       .run = WithClient(PurgeNamedTable, options)}};
}

}  // namespace sheaf::cli

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "import/stored_table.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

struct SchemaOptions {
  std::string table;
  bool infer = false;
  bool save = false;
  std::string key;
  FormatOptions format;
};

std::string RolesOf(const std::string& column, const importing::StoredTable& table) {
  std::vector<std::string> roles;
  if (column == table.schema->key) roles.emplace_back("key");
  if (column == table.schema->key && table.schema->buckets > 0) {
    roles.push_back(terminal::Counted(table.schema->buckets, "bucket"));
  }
  if (column == table.schema->sorting_key) roles.emplace_back("sorting key");
  if (const auto level = std::ranges::find(table.partition_by, column);
      level != table.partition_by.end()) {
    roles.push_back(table.partition_by.size() == 1
                        ? "partition"
                        : fmt::format("partition {}", level - table.partition_by.begin() + 1));
  }
  return terminal::Joined(roles, ", ");
}

Status ShowSchema(client::Client& client, const SchemaOptions& options) {
  if (!options.infer && (options.save || !options.key.empty())) {
    return Invalid("--save and --key go with --infer; add it");
  }
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.table));
  Result<importing::StoredTable> fetched = importing::FetchTable(client, path);
  // Inference is the remedy for a damaged schema.
  const bool is_damaged = !fetched && fetched.error().code == Code::kInvalidArgument;
  if (is_damaged && options.infer) fetched = importing::StoredTable();
  SHEAF_ASSIGN(importing::StoredTable table, std::move(fetched));
  if (options.infer) {
    client::JsonObject request;
    request.Bool("Save", options.save);
    if (!options.key.empty()) request.String("Key", options.key);
    SHEAF_ASSIGN(const Json reply,
                 client.Call("InferSchema", client::Directory(path), request.Text()));
    SHEAF_ASSIGN(importing::StoredTable inferred, importing::ParseStoredTable(reply));
    table.schema = std::move(inferred.schema);
    if (is_damaged && options.save) {
      SHEAF_ASSIGN(table, importing::FetchTable(client, path));
    }
  }
  if (!table.schema) {
    return Fail(
        Code::kNotFound,
        "{} has no schema; add --infer to work one out from its items, and --save to keep it",
        path.view().text());
  }
  RowPrinter printer(options.format, {"column", "type", "role"});
  for (const Field& field : table.schema->fields) {
    const std::string roles = RolesOf(field.name, table);
    std::vector<Attribute> row = {{"column", Value::String(field.name)},
                                  {"type", Value::String(NameOf(field.type))}};
    if (field.scale) row.push_back({"scale", Value::Int(*field.scale)});
    if (!roles.empty()) row.push_back({"role", Value::String(roles)});
    SHEAF_TRY(printer.Add(row));
  }
  return printer.Finish();
}

}  // namespace

Command SchemaCommand() {
  auto options = std::make_shared<SchemaOptions>();
  return {
      .name = "schema",
      .summary = "Show a table's columns and keys, or infer them from its items",
      .examples = {"sheaf schema bigdata/accounts", "sheaf schema bigdata/events --infer --save"},
      .arguments = {{"TABLE", &options->table, "CONTAINER/TABLE"},
                    {"--infer", &options->infer, "Work the schema out by reading every item"},
                    {"--save", &options->save, "Store the inferred schema as the table's"},
                    {"--key COLUMN", &options->key, "The attribute that equals the items' names"},
                    options->format.JsonFlag(),
                    options->format.TableFlag()},
      .run = WithClient(ShowSchema, options)};
}

}  // namespace sheaf::cli

#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/recovery_commands.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "client/table_definition.h"
#include "model/names.h"
#include "model/schema.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;
using client::TableDefinition;

struct CreateTableOptions {
  std::string table;
  std::optional<std::string> key;
  std::optional<std::string> sorting_key;
  std::vector<std::string> partition_by;
  std::vector<std::string> columns;
};

// Reads the values of the flags of `table create`, each of which is NAME or NAME:TYPE. It also
// takes NAME=TYPE, as `import` spells it, which would otherwise make a string column of that whole
// name.
class ColumnReader {
 public:
  // Returns the column as the web API's object.
  Result<std::string> Read(std::string_view flag, std::string_view text) {
    const std::size_t mark = text.find_last_of(":=");
    const std::string_view name = Trim(text.substr(0, mark));
    const Result<FieldType> type = ParseColumnType(
        name, mark == std::string_view::npos ? "string" : Trim(text.substr(mark + 1)));
    if (!type) return Within(flag, type.error());
    if (Status checked = CheckName(name); !checked) return Within(flag, checked.error());
    names_.emplace_back(name);
    return objects_.emplace_back(
        JsonObject().String("name", name).String("type", NameOf(*type)).Text());
  }

  // Returns an array of them, for a flag that repeats and takes commas.
  Result<std::string> ReadAll(std::string_view flag, std::span<const std::string> lists) {
    std::vector<std::string> objects;
    for (const std::string& list : lists) {
      for (const auto& text : std::vector<std::string>(absl::StrSplit(list, ','))) {
        SHEAF_ASSIGN(objects.emplace_back(), Read(flag, text));
      }
    }
    return ArrayOf(objects);
  }

  // The schema of all that was read, in which the first columns are the keys.
  std::string SchemaJson(bool has_sorting_key) const {
    JsonObject schema;
    schema.Raw("fields", ArrayOf(objects_)).String("key", names_[0]);
    if (has_sorting_key) schema.String("sortingKey", names_[1]);
    return schema.Text();
  }

 private:
  static std::string ArrayOf(std::span<const std::string> objects) {
    return fmt::format("[{}]", terminal::Joined(objects, ","));
  }

  Status CheckName(std::string_view name) const {
    if (!IsUtf8(name)) return Invalid("{} is not UTF-8; convert it first", Quote(name));
    SHEAF_TRY(CheckWritableAttribute(name));
    if (std::ranges::find(names_, name) != names_.end()) {
      return Invalid("the column {} is given twice; give it once", Quote(name));
    }
    return {};
  }

  std::vector<std::string> names_;
  std::vector<std::string> objects_;
};

Status CreateTable(Client& client, const CreateTableOptions& options) {
  if (!options.key) return Invalid("name the table's key, like --key email or --key id:long");
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.table));
  ColumnReader columns;
  JsonObject request;
  SHEAF_ASSIGN(const std::string key, columns.Read("--key", *options.key));
  request.Raw("Key", key);
  if (options.sorting_key) {
    SHEAF_ASSIGN(const std::string sorting, columns.Read("--sorting-key", *options.sorting_key));
    request.Raw("SortingKey", sorting);
  }
  SHEAF_ASSIGN(const std::string levels, columns.ReadAll("--partition-by", options.partition_by));
  request.Raw("PartitionBy", levels);
  SHEAF_TRY(columns.ReadAll("--column", options.columns));
  if (!options.columns.empty()) {
    request.Raw("Schema", columns.SchemaJson(options.sorting_key.has_value()));
  }

  const Result<Json> created = client.Call("CreateTable", client::Directory(path), request.Text());
  if (!created && created.error().code == Code::kNotEmpty) {
    return Fail(Code::kItemExists,
                "{0} exists, and stays as it is; choose another name, or drop it with "
                "`sheaf rm -r {1}`",
                path.view().text(), terminal::ShellWord(path.view().text()));
  }
  SHEAF_TRY(created);
  return {};
}

// A definition as a row, with its columns as `table create` takes them.
class DefinitionRow {
 public:
  DefinitionRow(std::string path, const TableDefinition& definition) {
    Add("table", std::move(path));
    Add("kind", definition.is_declared ? "declared" : "named");
    const std::span<const TableDefinition::Column> keys = definition.keys;
    if (!keys.empty()) Add("key", TextOf(keys.first(1)));
    if (!keys.empty()) Add("sorting_key", TextOf(keys.subspan(1)));
    Add("partition_by", TextOf(definition.partition_by));
    Add("spelling", definition.spelling);
    if (definition.time_to_live > 0) {
      attributes_.push_back({"ttl_seconds", Value::Int(definition.time_to_live)});
    }
    std::vector<std::string> indexes;
    indexes.reserve(definition.indexes.size());
    for (const client::IndexDescription& index : definition.indexes) {
      indexes.push_back(fmt::format("{}:{}", index.name, index.state));
    }
    Add("indexes", terminal::Joined(indexes, ","));
  }

  std::span<const Attribute> attributes() const { return attributes_; }

 private:
  static std::string TextOf(std::span<const TableDefinition::Column> columns) {
    std::vector<std::string> texts;
    for (const auto& [name, type] : columns) texts.push_back(fmt::format("{}:{}", name, type));
    return terminal::Joined(texts, ",");
  }

  void Add(std::string_view name, std::string text) {
    if (text.empty()) return;
    attributes_.push_back({name, Value::String(texts_.emplace_front(std::move(text)))});
  }

  BlobStore texts_;
  std::vector<Attribute> attributes_;
};

struct DefinitionOptions {
  std::string path;
  FormatOptions format;
};

Status ShowTable(Client& client, const DefinitionOptions& options) {
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.path));
  SHEAF_ASSIGN(const TableDefinition definition, client::DescribeTable(client, path));
  return PrintRecord(options.format,
                     DefinitionRow(std::string(path.view().text()), definition).attributes());
}

Status AddTablesBelow(Client& client, PathView directory, RowPrinter& printer) {
  std::string marker;
  do {
    JsonObject request;
    if (!marker.empty()) request.String("Marker", marker);
    SHEAF_ASSIGN(const Json page,
                 client.Call("ListTables", client::Directory(directory), request.Text()));
    SHEAF_ASSIGN(const Json tables, client::Member(page, "Tables"));
    SHEAF_TRY(tables.ForEachElement([&](Json table) -> Status {
      SHEAF_ASSIGN(const TableDefinition definition, client::ParseTableDefinition(table));
      Path path(directory.root());
      SHEAF_TRY(path.Append(client::StringMember(table, "Path")));
      return printer.Add(DefinitionRow(std::string(path.view().text()), definition).attributes());
    }));
    marker = client::StringMember(page, "NextMarker");
  } while (!marker.empty());
  return {};
}

Status ListTables(Client& client, const DefinitionOptions& options) {
  std::vector<std::string> directories = {options.path};
  if (options.path.find_first_not_of('/') == std::string::npos) {
    SHEAF_ASSIGN(const auto containers, client.ListContainers());
    directories.clear();
    for (const client::ContainerEntry& container : containers) {
      directories.push_back(container.name);
    }
  }
  RowPrinter printer(options.format, {"table", "kind", "key", "sorting_key", "partition_by"});
  for (const std::string& text : directories) {
    SHEAF_ASSIGN(const Path directory, ParseStorePath(text));
    SHEAF_TRY(AddTablesBelow(client, directory, printer));
  }
  return printer.Finish();
}

}  // namespace

Command TableCommand() {
  auto create = std::make_shared<CreateTableOptions>();
  auto show = std::make_shared<DefinitionOptions>();
  constexpr const char* kTableHelp = "The table, as CONTAINER/TABLE";
  Command command = {
      .name = "table",
      .summary = "Create, show, copy and bring back tables, and delete rows",
      .details = "`sheaf tables` lists tables, and `sheaf rm -r` drops one.",
      .examples = {"sheaf table create bigdata/orders --key email --sorting-key n:long",
                   "sheaf table show bigdata/orders"},
      .subcommands = {
          {.name = "create",
           .summary = "Create a declared table",
           .details = "A column is NAME or NAME:TYPE, and a string by default. A key is a string, "
                      "binary, long, double,\ndecimal, timestamp or date. Other columns may also "
                      "be boolean, long[], double[], float[] or json.",
           .examples = {"sheaf table create bigdata/users --key email",
                        "sheaf table create bigdata/orders --key email --sorting-key n:long "
                        "--column price:decimal",
                        "sheaf table create bigdata/readings --key sensor --sorting-key "
                        "at:timestamp --partition-by month:long"},
           .arguments =
               {{"TABLE", &create->table, kTableHelp},
                {"-k,--key COLUMN", &create->key, "Items that share it form a row group. Required"},
                {"-s,--sorting-key COLUMN", &create->sorting_key,
                 "Orders the items of a group, by value"},
                {"--partition-by COLUMNS", &create->partition_by,
                 "A subdirectory for each value, outermost first"},
                {"--column COLUMNS", &create->columns, "Other columns, whose types `put` follows"}},
           .run = WithClient(CreateTable, create)},
          {.name = "show",
           .summary = "Print a table's kind, keys, partition columns, default expiry and indexes",
           .examples = {"sheaf table show bigdata/orders"},
           .arguments = {{"TABLE", &show->path, kTableHelp},
                         show->format.JsonFlag(),
                         show->format.TableFlag()},
           .run = WithClient(ShowTable, show)}}};
  const std::vector<Command> recovery = RecoveryCommands();
  command.subcommands.insert(command.subcommands.end(), recovery.begin(), recovery.end());
  return command;
}

Command TablesCommand() {
  auto options = std::make_shared<DefinitionOptions>();
  return {.name = "tables",
          .summary = "List the tables below a directory, with their keys",
          .examples = {"sheaf tables", "sheaf tables bigdata/shop"},
          .arguments = {{"[PATH]", &options->path, "A container or a directory; by default, all"},
                        options->format.JsonFlag(),
                        options->format.TableFlag()},
          .run = WithClient(ListTables, options)};
}

}  // namespace sheaf::cli

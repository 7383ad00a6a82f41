#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/column_types.h"
#include "cli/commands/commands.h"
#include "cli/commands/item_address.h"
#include "cli/commands/typed_text.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "client/plain_json.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;
using client::TableDefinition;

constexpr const char* kItemPathHelp = "The item, as CONTAINER/TABLE/NAME, or its table";
constexpr const char* kColumnsHelp = "Attributes to print, with commas; ** adds system ones";

// What put and update share.
struct WriteOptions {
  Argument PathArgument() { return {"PATH", &path, kItemPathHelp}; }
  Argument ConditionFlag() { return {"--if CONDITION", &condition, "Write only if this holds"}; }
  Argument TimeToLiveFlag() {
    return {"--ttl SECONDS",
            &time_to_live,
            "Expire the item this long after the write; 0 for never, also after updates",
            {.max = limits::kTimeToLiveSeconds}};
  }

  std::string path;
  ItemKeyOptions keys;
  std::optional<std::string> condition;
  std::optional<std::int64_t> time_to_live;
  BindingOptions bindings;
};

Status Write(Client& client, std::string_view function, const ItemAddress& address,
             JsonObject& request, const WriteOptions& options) {
  if (options.condition) {
    // The server treats a blank condition as true, so an unset shell variable would make the write
    // unconditional.
    if (Trim(*options.condition).empty()) return Invalid("--if is blank; write a condition in it");
    request.String("ConditionExpression", *options.condition);
  }
  if (options.time_to_live) request.Int("TimeToLive", *options.time_to_live);
  SHEAF_TRY(options.bindings.AddTo(request));
  SHEAF_TRY(address.Call(client, function, request));
  return {};
}

// What PATH and the key flags of a write mean.
struct Destination {
  Path directory;
  TableDefinition definition;
  // Nullopt if PATH is a table, and no flag gives the keys.
  std::optional<ItemAddress> address;
};

Result<Destination> DestinationOf(Client& client, const WriteOptions& options) {
  Result<ItemAddress> address = ItemAddress::Parse(client, options.path, options.keys);
  if (!address && options.path.ends_with('/') && !options.keys.key && !options.keys.sorting_key) {
    SHEAF_ASSIGN(Path table, ParseStorePath(options.path));
    SHEAF_ASSIGN(TableDefinition definition, DefinitionForWriting(client, table));
    if (!definition.keys.empty()) return Destination{std::move(table), std::move(definition)};
  }
  SHEAF_TRY(address);
  SHEAF_ASSIGN(TableDefinition definition, DefinitionForWriting(client, address->directory()));
  // Without a final slash, only a declared table or its partition is taken for a table. V3IO lets
  // an item share the name of any other directory.
  const std::optional<Path> path = address->path();
  if (path && (!definition.is_declared || NamesPartition(definition, address->name()))) {
    Result<TableDefinition> own = definition.is_declared ? DefinitionForWriting(client, *path)
                                                         : client::DescribeTable(client, *path);
    if (own && own->is_declared) return Destination{*path, *std::move(own)};
    if (!own && own.error().code != Code::kNotFound) return Fail(own.error());
  }
  return Destination{Path(address->directory()), std::move(definition), *address};
}

struct PutOptions : WriteOptions {
  std::optional<std::string> item;
  bool merge = false;
  bool only_new = false;
};

Status Put(Client& client, const PutOptions& options) {
  if (options.merge && options.only_new) return Invalid("give --merge or --new, not both");
  SHEAF_ASSIGN(const std::string text, JsonArgument(options.item));
  BlobStore blobs;
  const Result<Value> item = ParsePlainJson(text, Marks::kAll, blobs, /*envelope=*/1);
  if (!item) return Within(R"(the item must be like '{"km": 12}')", item.error());
  SHEAF_ASSIGN(const Destination destination, DestinationOf(client, options));
  const auto& [directory, definition, given] = destination;
  SHEAF_ASSIGN(const ColumnTypes types, ColumnTypes::Fetch(client, directory, definition));
  SHEAF_ASSIGN(const std::vector<Attribute> attributes, types.AttributesOf(*item, blobs));
  SHEAF_ASSIGN(ItemAddress address,
               given ? *given : ItemAddress::OfItem(directory, definition, attributes));
  SHEAF_ASSIGN(address, address.ForWriting(client, definition, attributes));
  JsonObject request;
  request.Raw("Item", client::TypedObject(attributes));
  if (options.merge) request.String("UpdateMode", "CreateOrReplaceAttributes");
  if (options.only_new) request.String("UpdateMode", "CreateNewItemOnly");
  return Write(client, "PutItem", address, request, options);
}

struct UpdateOptions : WriteOptions {
  std::string expression;
  std::optional<std::string> alternate;
};

Status Update(Client& client, const UpdateOptions& options) {
  if (options.alternate && !options.condition) {
    return Invalid("--else runs when a condition is false; give one with --if");
  }
  SHEAF_ASSIGN(const Destination destination, DestinationOf(client, options));
  if (!destination.address) {
    return Invalid("{} is a table; add --key to say which item",
                   destination.directory.view().text());
  }
  SHEAF_ASSIGN(const ItemAddress address,
               destination.address->ForWriting(client, destination.definition, {}));
  JsonObject request;
  request.String("UpdateExpression", options.expression);
  if (options.alternate) request.String("AlternateUpdateExpression", *options.alternate);
  return Write(client, "UpdateItem", address, request, options);
}

struct GetOptions {
  std::string path;
  ItemKeyOptions keys;
  std::string columns = "*";
  FormatOptions format;
};

Status Get(Client& client, const GetOptions& options) {
  SHEAF_ASSIGN(const ItemAddress given, ItemAddress::Parse(client, options.path, options.keys));
  const Result<ItemAddress> found = given.Find(client);
  if (const std::optional<Path> path = given.path(); !found && path) {
    return ExplainMissingObject(client, *path, found.error(),
                                "`sheaf scan` prints its items, and --key names one");
  }
  SHEAF_TRY(found);
  SHEAF_ASSIGN(
      const Json reply,
      found->Call(client, "GetItem", JsonObject().String("AttributesToGet", options.columns)));
  BlobStore blobs;
  SHEAF_ASSIGN(const Json item, client::Member(reply, "Item"));
  SHEAF_ASSIGN(const std::vector<Attribute> attributes, client::ParseTypedItem(item, blobs));
  return PrintRecord(options.format, attributes);
}

struct ScanOptions {
  std::string table;
  std::string filter;
  std::string columns = "*";
  std::optional<std::int64_t> limit;
  std::optional<std::string> key;
  std::optional<std::string> from;
  std::optional<std::string> before;
  bool reverse = false;
  std::optional<std::int64_t> limit_per_group;
  BindingOptions bindings;
  FormatOptions format;
};

Status AddKeyRange(Client& client, PathView table, const ScanOptions& options,
                   JsonObject& request) {
  // If this fails for a reason that matters, so does the scan.
  const TableDefinition definition =
      client::DescribeTable(client, table).value_or(TableDefinition());
  const auto add = [&](std::string_view member, std::size_t key, std::string_view text) -> Status {
    if (text.empty() && key > 0) return {};
    SHEAF_ASSIGN(const std::string json, KeyJsonOf(definition, key, text));
    request.Raw(member, json);
    return {};
  };
  // In a named table the server takes "" for no key at all, and "." for the empty one.
  const bool is_empty_name = options.key->empty() && !definition.is_declared;
  SHEAF_TRY(add("ShardingKey", 0, is_empty_name ? "." : *options.key));
  SHEAF_TRY(add("SortKeyRangeStart", 1, options.from.value_or("")));
  return add("SortKeyRangeEnd", 1, options.before.value_or(""));
}

Status Scan(Client& client, const ScanOptions& options) {
  if ((options.from || options.before) && !options.key) {
    return Invalid("--from and --before bound the sorting keys of one group; name it with --key");
  }
  if (options.reverse && !options.key && !options.limit_per_group) {
    return Invalid("--reverse orders the items of a group; add --key or --limit-per-group");
  }
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  JsonObject request;
  request.Bool("TableRows", true).String("AttributesToGet", options.columns);
  if (!options.filter.empty()) request.String("FilterExpression", options.filter);
  if (options.key) SHEAF_TRY(AddKeyRange(client, table, options, request));
  if (options.reverse) request.Bool("Reverse", true);
  if (options.limit_per_group) request.Int("LimitPerGroup", *options.limit_per_group);
  SHEAF_TRY(options.bindings.AddTo(request));

  RowPrinter printer(options.format, NamedColumns(options.columns));
  const Status scanned = client.Scan("GetItems", table, request, options.limit,
                                     [&](Json items) { return printer.AddTypedItems(items); });
  if (!scanned && scanned.error().code == Code::kNotFound &&
      client.Exists(client::Object(table)).value_or(false)) {
    return Invalid("{} is an item, not a table; `sheaf get` prints it", options.table);
  }
  SHEAF_TRY(scanned);
  return printer.Finish();
}

}  // namespace

Command PutCommand() {
  auto options = std::make_shared<PutOptions>();
  return {
      .name = "put",
      .summary = "Write an item, given as a JSON object",
      .details =
          R"(If PATH is a table with keys, they are taken from ITEM. A missing table is created. Values follow
the table's column types. For what JSON lacks, write {"$time": "2025-01-02T03:04:05Z"},
{"$decimal": "19.99"}, {"$blob": "<base64>"}, {"$set": [...]}, {"$floats": [...]} or {"$double": "nan"}.
Unless it merges, a put also drops the item's old expiry, and takes the table's default.)",
      .examples =
          {R"(sheaf put bigdata/trips/ann.1 '{"city": "Oslo", "km": 12.5}')",
           R"(sheaf put bigdata/trips/ann.1 '{"paid": true}' --merge --if 'km > 10')",
           R"(sheaf put bigdata/orders '{"email": "ann@shop.example", "n": 10, "price": 19.99}')",
           "sheaf put bigdata/sessions/s1 --new --ttl 3600 < session.json"},
      .arguments = {options->PathArgument(),
                    {"[ITEM]", &options->item, "Its attributes; without this, standard input"},
                    options->keys.KeyFlag(),
                    options->keys.SortingKeyFlag(),
                    {"--merge", &options->merge, "Keep the attributes that ITEM does not name"},
                    {"--new", &options->only_new, "Fail if the item exists"},
                    options->ConditionFlag(),
                    options->TimeToLiveFlag(),
                    options->bindings.ValueFlag(),
                    options->bindings.TextFlag()},
      .run = WithClient(Put, options)};
}

Command GetCommand() {
  auto options = std::make_shared<GetOptions>();
  return {.name = "get",
          .summary = "Print an item",
          .examples = {"sheaf get bigdata/trips/ann.1",
                       "sheaf get bigdata/orders --key ann@shop.example --sorting-key 10",
                       "sheaf get bigdata/trips/ann.1 --columns city,__mtime_secs --json"},
          .arguments = {{"PATH", &options->path, kItemPathHelp},
                        options->keys.KeyFlag(),
                        options->keys.SortingKeyFlag(),
                        {"-c,--columns NAMES", &options->columns, kColumnsHelp},
                        options->format.JsonFlag(),
                        options->format.TableFlag()},
          .run = WithClient(Get, options)};
}

Command UpdateCommand() {
  auto options = std::make_shared<UpdateOptions>();
  return {
      .name = "update",
      .summary = "Change an item atomically, with an update expression",
      .details = "A missing item is created. Pass values as :NAME, so that none needs quoting.",
      .examples = {"sheaf update bigdata/trips/ann.1 'views = if_not_exists(views, 0) + 1'",
                   R"(sheaf update bigdata/trips/ann.1 'note = :note' --text note="$NOTE")",
                   "sheaf update bigdata/trips/ann.1 'km = km - :d' --if 'km >= :d' --value d=2.5"},
      .arguments = {options->PathArgument(),
                    {"EXPRESSION", &options->expression,
                     "Statements such as 'a = a + 1; REMOVE b'"},
                    options->keys.KeyFlag(),
                    options->keys.SortingKeyFlag(),
                    options->ConditionFlag(),
                    {"--else EXPRESSION", &options->alternate,
                     "Run this if the condition is false"},
                    options->TimeToLiveFlag(),
                    options->bindings.ValueFlag(),
                    options->bindings.TextFlag()},
      .run = WithClient(Update, options)};
}

Command ScanCommand() {
  auto options = std::make_shared<ScanOptions>();
  return {
      .name = "scan",
      .summary = "Print a table's rows, or those of one sharding key",
      .details =
          "Keys are read as their columns' types. Without those, a name splits at its first "
          "period: ann.2025-03\nhas the sharding key ann and the sorting key 2025-03.\nThe items "
          "of a group come in order of sorting key; groups "
          "come in no set order.\nA partition's row has its path from the table as its __name: "
          "month=3/ann.2025-03.",
      .examples = {"sheaf scan bigdata/trips --filter 'km > 10' --columns __name,km --limit 20",
                   "sheaf scan bigdata/trips --filter 'city == :city' --text city=Oslo",
                   "sheaf scan bigdata/trips --key ann --from 2025-03 --before 2025-04",
                   "sheaf scan bigdata/trips --reverse --limit-per-group 1"},
      .arguments = {{"TABLE", &options->table, "The table, as CONTAINER/TABLE"},
                    {"-f,--filter CONDITION", &options->filter, "Only items for which this holds"},
                    {"-c,--columns NAMES", &options->columns, kColumnsHelp},
                    {"-n,--limit N", &options->limit, "At most this many items", {.min = 1}},
                    {"-k,--key KEY", &options->key, "Only the group with this sharding key"},
                    {"--from KEY", &options->from, "Only sorting keys from this one on"},
                    {"--before KEY", &options->before, "Only sorting keys below this one"},
                    {"--reverse", &options->reverse, "Each group in descending order"},
                    {"--limit-per-group N",
                     &options->limit_per_group,
                     "At most this many items of each group",
                     {.min = 1}},
                    options->bindings.ValueFlag(),
                    options->bindings.TextFlag(),
                    options->format.JsonFlag(),
                    options->format.TableFlag()},
      .run = WithClient(Scan, options)};
}

}  // namespace sheaf::cli

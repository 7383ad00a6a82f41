#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands/column_types.h"
#include "cli/commands/commands.h"
#include "cli/commands/item_address.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "client/plain_json.h"
#include "model/document.h"

namespace sheaf::cli {
namespace {

using client::JsonObject;

constexpr std::string_view kShape =
    R"(write an array of operations, like [{"Put": {"Key": "ann.1", "Item": {"km": 12}}}])";
constexpr std::string_view kKeyMembers[] = {"Key", "To", "ShardingKey", "SortKeyRangeStart",
                                            "SortKeyRangeEnd"};

struct TransactOptions {
  std::string table;
  std::optional<std::string> operations;
  bool cross_group = false;
  std::optional<std::string> idempotency_token;
  std::vector<std::string> read_tokens;
};

// A string stays as it is, which the server reads as a name or as a key's text.
std::string TypedKey(const Value& key) {
  std::string json;
  if (key.type() == Value::Type::kString) {
    AppendJsonString(json, key.bytes());
  } else if (key.type() == Value::Type::kList) {
    JsonWriter list(json);
    list.BeginArray();
    for (const Value part : ListView(key)) list.Raw(TypedKey(part));
    list.EndArray();
  } else {
    AppendTypedValue(json, key);
  }
  return json;
}

// Gives the keys and values of operations their types. Other members pass as they are, for the
// server to judge.
class OperationTyper {
 public:
  OperationTyper(client::Client& client, PathView table) : client_(client), table_(table) {}

  Result<std::string> TypeAll(std::string_view text) {
    // The attributes lie four levels down: [{"Put": {"Item": {"km": 12}}}].
    SHEAF_ASSIGN(const Value operations, ParsePlainJson(text, Marks::kAll, blobs_, /*envelope=*/4));
    if (operations.type() != Value::Type::kList) return Invalid("{}", kShape);
    std::string typed;
    JsonWriter json(typed);
    json.BeginArray();
    std::size_t index = 0;
    for (const Value operation : ListView(operations)) {
      const Result<std::string> one = TypeOperation(operation);
      if (!one) return Within(fmt::format("operation {} (counting from 0)", index), one.error());
      json.Raw(*one);
      ++index;
    }
    json.EndArray();
    return typed;
  }

 private:
  struct Table {
    client::TableDefinition definition;
    ColumnTypes types;
  };

  Result<std::string> TypeOperation(const Value& operation) {
    if (operation.type() != Value::Type::kMap) return Invalid("{}", kShape);
    JsonObject typed;
    for (const auto [kind, members] : MapView(operation)) {
      if (members.type() != Value::Type::kMap) {
        return Invalid("{} holds no object; {}", Quote(kind), kShape);
      }
      JsonObject typed_members;
      for (const Attribute member : MapView(members)) {
        const Status added = AddMember(member, MapView(members), typed_members);
        if (!added) return Within(member.name, added.error());
      }
      typed.Raw(kind, typed_members.Text());
    }
    return typed.Text();
  }

  Status AddMember(const Attribute& member, const MapView& all, JsonObject& typed) {
    const auto& [name, value] = member;
    // To the server a member that is null is absent.
    if (value.is_null()) return {};
    if (name == "Item") return AddItem(value, all, typed);
    std::string json;
    if (name == "ExpressionValues") {
      SHEAF_ASSIGN(const std::vector<Attribute> bindings, client::AttributesOfPlain(value));
      json = client::TypedObject(bindings);
    } else if (std::ranges::find(kKeyMembers, name) != std::end(kKeyMembers)) {
      json = TypedKey(value);
    } else {
      AppendPlainJson(json, value, Marks::kNone);
    }
    typed.Raw(name, json);
    return {};
  }

  Status AddItem(const Value& item, const MapView& members, JsonObject& typed) {
    Path path(table_);
    if (const std::optional<Value> name = members.Find("TableName");
        name && name->type() == Value::Type::kString) {
      path = Path(table_.root());
      SHEAF_TRY(path.Append(name->bytes()));
    }
    SHEAF_ASSIGN(const Table* const table, TableAt(path));
    SHEAF_ASSIGN(const std::vector<Attribute> attributes, table->types.AttributesOf(item, blobs_));
    typed.Raw("Item", client::TypedObject(attributes));
    if (members.Find("Key") || table->definition.keys.empty()) return {};
    SHEAF_ASSIGN(const ItemAddress address,
                 ItemAddress::OfItem(path, table->definition, attributes));
    typed.Raw("Key", address.KeyJson());
    return {};
  }

  Result<const Table*> TableAt(PathView path) {
    auto known = tables_.find(path.text());
    if (known == tables_.end()) {
      Table table;
      SHEAF_ASSIGN(table.definition, DefinitionForWriting(client_, path));
      SHEAF_ASSIGN(table.types, ColumnTypes::Fetch(client_, path, table.definition));
      known = tables_.emplace(path.text(), std::move(table)).first;
    }
    return &known->second;
  }

  client::Client& client_;
  const PathView table_;
  BlobStore blobs_;
  std::map<std::string, Table, std::less<>> tables_;
};

Status AppendPlainItem(std::string& out, Json item) {
  BlobStore blobs;
  SHEAF_ASSIGN(const std::vector<Attribute> attributes, client::ParseTypedItem(item, blobs));
  AppendPlainObject(out, attributes, Marks::kAll);
  return {};
}

Result<std::string> PlainResult(Json result) {
  std::string plain;
  JsonWriter json(plain);
  json.BeginObject();
  SHEAF_TRY(result.ForEachMember([&](std::string_view name, Json member) -> Status {
    json.Key(name);
    if (name == "Item" && !member.is_null()) {
      SHEAF_TRY(AppendPlainItem(json.BeginRaw(), member));
    } else if (name == "Items") {
      json.BeginArray();
      SHEAF_TRY(
          member.ForEachElement([&](Json item) { return AppendPlainItem(json.BeginRaw(), item); }));
      json.EndArray();
    } else {
      json.Raw(member.Text());
    }
    return {};
  }));
  json.EndObject();
  return plain;
}

Status Transact(client::Client& client, const TransactOptions& options) {
  SHEAF_ASSIGN(const Path table, ParseStorePath(options.table));
  SHEAF_ASSIGN(const std::string text, JsonArgument(options.operations));
  SHEAF_ASSIGN(const std::string operations, OperationTyper(client, table).TypeAll(text));
  JsonObject request;
  request.Raw("Operations", operations);
  if (options.cross_group) request.Bool("CrossGroup", true);
  if (options.idempotency_token) request.String("IdempotencyToken", *options.idempotency_token);
  if (!options.read_tokens.empty()) request.Strings("IfUnchanged", options.read_tokens);

  SHEAF_ASSIGN(const Json reply, client.Call("Transact", client::Directory(table), request.Text()));
  SHEAF_ASSIGN(const Json results, client::Member(reply, "Results"));
  std::string lines;
  SHEAF_TRY(results.ForEachElement([&](Json result) -> Status {
    SHEAF_ASSIGN(const std::string line, PlainResult(result));
    lines.append(line).push_back('\n');
    return {};
  }));
  return PrintJsonLines(lines);
}

}  // namespace

Command TransactCommand() {
  auto options = std::make_shared<TransactOptions>();
  return {.name = "transact",
          .summary = "Run operations on one row group, all of them or none",
          .details =
              R"(Prints a line of JSON for each operation. The operations, with their main members:
  Put     Key, Item, ConditionExpression, TimeToLive
  Update  Key, UpdateExpression, ConditionExpression, TimeToLive
  Delete  Key, ConditionExpression
  Check   Key, ConditionExpression
  Move    Key, To
  Get     Key, AttributesToGet
  Scan    ShardingKey, SortKeyRangeStart, SortKeyRangeEnd, FilterExpression, Limit, Reverse
Item and ExpressionValues, which binds :NAME in expressions, hold plain JSON as in `sheaf put`.
Key is a name, or a list such as ["ann@shop.example", 10]. A Put may leave it to its Item.)",
          .examples = {R"(sheaf transact bigdata/accounts '[
    {"Update": {"Key": "ann.checking", "UpdateExpression": "balance = balance - :sum",
                "ConditionExpression": "balance >= :sum", "ExpressionValues": {"sum": 50}}},
    {"Put": {"Key": "ann.log.1", "Item": {"paid": 50}}},
    {"Get": {"Key": "ann.checking"}}]')"},
          .arguments = {{"TABLE", &options->table, "The table, as CONTAINER/TABLE"},
                        {"[OPERATIONS]", &options->operations,
                         "A JSON array; without this, standard input"},
                        {"--cross-group", &options->cross_group, "Allow several groups and tables"},
                        {"--if-unchanged TOKEN", &options->read_tokens,
                         "Run only if what this ReadToken saw has not changed"},
                        {"--idempotency-token TEXT", &options->idempotency_token,
                         "Make a repeat within 10 minutes change nothing"}},
          .run = WithClient(Transact, options)};
}

}  // namespace sheaf::cli

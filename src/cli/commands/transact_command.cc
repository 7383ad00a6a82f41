#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "client/plain_json.h"
#include "model/document.h"

namespace sheaf::cli {
namespace {

using client::JsonObject;

constexpr std::string_view kShape =
    R"(write an array of operations, like [{"Put": {"Key": "ann.1", "Item": {"km": 12}}}])";

struct TransactOptions {
  std::string table;
  std::optional<std::string> operations;
  bool cross_group = false;
  std::optional<std::string> idempotency_token;
  std::vector<std::string> read_tokens;
};

// Gives the values their types. Other members pass as they are, for the server to judge.
Result<std::string> TypedOperation(const Value& operation) {
  if (operation.type() != Value::Type::kMap) return Invalid("{}", kShape);
  JsonObject typed;
  for (const auto [kind, members] : MapView(operation)) {
    if (members.type() != Value::Type::kMap) {
      return Invalid("{} holds no object; {}", Quote(kind), kShape);
    }
    JsonObject typed_members;
    for (const auto [name, member] : MapView(members)) {
      Result<std::string> text = std::string();
      if (name == "Item" || name == "ExpressionValues") {
        text = client::TypedObjectFromPlain(member);
      } else {
        AppendPlainJson(*text, member, Marks::kNone);
      }
      if (!text) return Within(name, text.error());
      typed_members.Raw(name, *text);
    }
    typed.Raw(kind, typed_members.Text());
  }
  return typed.Text();
}

Result<std::string> TypedOperations(std::string_view text) {
  BlobStore blobs;
  // The attributes lie four levels down: [{"Put": {"Item": {"km": 12}}}].
  SHEAF_ASSIGN(const Value operations, ParsePlainJson(text, Marks::kAll, blobs, /*envelope=*/4));
  if (operations.type() != Value::Type::kList) return Invalid("{}", kShape);
  std::string typed;
  JsonWriter json(typed);
  json.BeginArray();
  std::size_t index = 0;
  for (const Value operation : ListView(operations)) {
    const Result<std::string> one = TypedOperation(operation);
    if (!one) return Within(fmt::format("operation {} (counting from 0)", index), one.error());
    json.Raw(*one);
    ++index;
  }
  json.EndArray();
  return typed;
}

Status AppendPlainItem(std::string& out, Json item) {
  BlobStore blobs;
  SHEAF_ASSIGN(const std::vector<Attribute> attributes, client::ParseTypedItem(item, blobs));
  AppendPlainObject(out, attributes, Marks::kScalars);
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
  SHEAF_ASSIGN(std::string text, JsonArgument(options.operations));
  SHEAF_ASSIGN(const std::string operations, TypedOperations(std::move(text)));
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
Item and ExpressionValues, which binds :NAME in expressions, hold plain JSON as in `sheaf put`.)",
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

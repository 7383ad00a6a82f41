// The operations that take PartiQL.

#include <algorithm>

#include "api/dynamodb/items/actions.h"
#include "api/dynamodb/operations.h"
#include "api/dynamodb/reads/key_conditions.h"
#include "api/dynamodb/statements/select.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/wire/values_in.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "model/document.h"
#include "store/access/caller.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::size_t kLongestNextToken = 32'768;

// One statement, as a request gives it.
struct StatementText {
  std::string_view text;
  std::vector<Value> parameters;
  bool returns_item_on_failure = false;
  bool is_consistent = false;
};

StatementText DecodeStatementText(Call& call, const Input& input) {
  return {input.RequiredText("Statement", {1, limit::kStatementCharacters}),
          DecodeValues(input, "Parameters", {1}, call.blobs), ReturnsItemOnFailure(input),
          input.Flag("ConsistentRead").value_or(false)};
}

Result<Path> TableOfStatement(Call& call, const Statement& statement) {
  if (!IsResourceName(ResourceOfArn(statement.table).value_or(statement.table))) {
    return Invalid("{} cannot be the name of a table", Quote(statement.table));
  }
  return PathOfTable(call, statement.table);
}

Status SetInsertedItem(Call& call, const Value& map, Action& put) {
  for (const auto [given, value] : MapView(map)) {
    SHEAF_ASSIGN(const AttributeName name, AttributeName::Of(given, call.blobs));
    SHEAF_ASSIGN(put.attributes.emplace_back(), name.With(value, call.blobs));
  }
  SortAttributes(put.attributes);
  return SizeOf(put.attributes) <= limit::kItemSize ? Status() : ItemTooLarge();
}

// For a statement that names one item by its whole key.
Result<Action> ActionOf(Call& call, const StatementText& given, Statement statement) {
  // In the order of Statement::Kind.
  constexpr Action::Kind kKinds[] = {Action::Kind::kGet, Action::Kind::kCheck, Action::Kind::kPut,
                                     Action::Kind::kUpdate, Action::Kind::kDelete};
  if (!statement.index.empty() || !statement.order.empty()) {
    return Invalid(
        "this statement reads one item of a table by its key; leave out the index and ORDER BY");
  }
  Action action{.kind = kKinds[static_cast<std::size_t>(statement.kind)],
                .condition = std::move(statement.where),
                .update = std::move(statement.update),
                .selection = {std::move(statement.columns), /*are_columns=*/true},
                .returns = statement.returning,
                .returns_item_on_failure = given.returns_item_on_failure,
                .is_statement = true,
                .request_size = given.text.size()};
  for (const Value& parameter : given.parameters) action.request_size += SizeOf(parameter);
  SHEAF_ASSIGN(action.table, TableOfStatement(call, statement));
  if (action.kind == Action::Kind::kPut) SHEAF_TRY(SetInsertedItem(call, statement.item, action));
  return action;
}

Result<Action> ParseAction(Call& call, const StatementText& given) {
  SHEAF_ASSIGN(Statement statement, ParseStatement(given.text, given.parameters, call.blobs));
  return ActionOf(call, given, std::move(statement));
}

Failure ExistsAlone() { return Invalid("EXISTS can only be used in ExecuteTransaction"); }

// Returns whether they read.
Result<bool> CheckOneKind(const Call& call, std::span<const Action> actions) {
  const auto reads = [](const Action& it) { return !it.fault && it.kind == Action::Kind::kGet; };
  const auto writes = [](const Action& it) { return !it.fault && it.kind != Action::Kind::kGet; };
  if (std::ranges::none_of(actions, writes)) return true;
  SHEAF_TRY(serve::RequireRole(call.key, serve::Role::kReadWrite));
  if (std::ranges::none_of(actions, reads)) return false;
  return Invalid("the statements both read and write; send reads and writes in separate requests");
}

// A statement whose table or key is wrong fails by itself later.
Status RefuseRepeatedItems(Call& call, std::span<const Action> actions) {
  std::vector<std::pair<PathView, PrimaryKey>> items;
  for (const Action& action : actions) {
    if (action.fault) continue;
    const Result<store::Table> table = OpenTable(call, action.table);
    if (!table) continue;
    const KeySchema schema(table->definition);
    const bool is_put = action.kind == Action::Kind::kPut;
    Result<std::vector<Attribute>> named =
        is_put ? action.attributes : KeyInWhere(schema, action.condition);
    if (!named || !MatchKey(schema, *named, is_put)) continue;
    const Result<PrimaryKey> key = TakeKey(schema, *named);
    if (!key) continue;
    const std::pair<PathView, PrimaryKey> item(action.table, *key);
    if (std::ranges::count(items, item) != 0) {
      return Invalid("Provided list of item keys contains duplicates");
    }
    items.push_back(item);
  }
  return {};
}

void AppendBatchResponse(const Action& action, std::string& reply) {
  reply.push_back('{');
  if (!action.table.view().empty()) {
    AppendJsonString(AddMember(reply, "TableName"), action.table.view().name());
  }
  if (action.fault) {
    AppendJsonString(AddMember(AddMember(reply, "Error") += '{', "Code"), ReasonOf(*action.fault));
    AppendJsonString(AddMember(reply, "Message"), MessageOf(*action.fault));
  }
  if (!action.item.empty()) AddMember(reply, "Item") += action.item;
  reply.append(action.fault ? "}}" : "}");
}

}  // namespace

Status ExecuteStatement(Call& call) {
  const Input& input = call.input;
  const StatementText given = DecodeStatementText(call, input);
  const std::optional<std::string_view> token = input.Text("NextToken", {1, kLongestNextToken});
  const std::optional<std::int64_t> limit = input.Int("Limit", 1, INT32_MAX);
  ConsumedCapacity capacity(input);
  SHEAF_TRY(call.faults().Check());
  SHEAF_ASSIGN(Statement statement, ParseStatement(given.text, given.parameters, call.blobs));
  if (statement.kind == Statement::Kind::kExists) return ExistsAlone();

  if (statement.kind == Statement::Kind::kSelect) {
    const std::optional<Json> parameters = input.json().Find("Parameters");
    SelectRequest request{
        .page = {.index = statement.index,
                 .filter = std::move(statement.where),
                 .selection = {std::move(statement.columns), /*are_columns=*/true},
                 .limit = static_cast<std::uint64_t>(limit.value_or(INT64_MAX)),
                 .is_consistent = given.is_consistent},
        .order = statement.order,
        .fingerprint = Hash(given.text, parameters ? FingerprintOf(*parameters) : 0),
        .next_token = token.value_or("")};
    SHEAF_ASSIGN(request.page.table, TableOfStatement(call, statement));
    return RunSelect(call, request, capacity);
  }
  SHEAF_TRY(serve::RequireRole(call.key, serve::Role::kReadWrite));
  if (token) return Invalid("only a SELECT has pages; leave out NextToken");
  SHEAF_ASSIGN(Action action, ActionOf(call, given, std::move(statement)));
  return RunActions(call, {.actions = {&action, 1}, .capacity = capacity}, call.reply,
                    [&](std::string& reply) {
                      reply.append(R"({"Items":[)").append(action.item).push_back(']');
                      capacity.AddObjectTo(reply);
                      reply.push_back('}');
                    });
}

Status BatchExecuteStatement(Call& call) {
  std::vector<StatementText> texts;
  for (const Input& entry :
       call.input.Require("Statements").Objects("Statements", {1, limit::kBatchWrites})) {
    texts.push_back(DecodeStatementText(call, entry));
  }
  ConsumedCapacity total(call.input);
  SHEAF_TRY(call.faults().Check());
  std::vector<Action> actions;
  for (const StatementText& text : texts) {
    Result<Action> action = ParseAction(call, text);
    if (action && action->kind == Action::Kind::kCheck) action = ExistsAlone();
    actions.push_back(action ? *std::move(action) : Action{.fault = action.error()});
  }
  SHEAF_TRY(CheckOneKind(call, actions));
  for (const Action& action : actions) {
    if (!action.fault) SHEAF_TRY(store::RequireReach(call.session, action.table));
  }
  // Each statement commits by itself, so the call cannot start again.
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_TRY(RefuseRepeatedItems(call, actions));

  std::string& reply = call.reply = R"({"Responses":[)";
  std::string unused;
  for (std::size_t i = 0; i < actions.size(); ++i) {
    Action& action = actions[i];
    ConsumedCapacity capacity(call.input);
    const ActionRun run{
        .actions = {&action, 1}, .capacity = capacity, .is_consistent = texts[i].is_consistent};
    if (const Status outcome =
            action.fault ? Status() : RunActions(call, run, unused, [](std::string&) {})) {
      total.Merge(capacity);
    } else {
      if (outcome.error().code == Code::kStorage) LogError(outcome.error().detail);
      if (!action.fault) action.item.clear();
      action.fault = outcome.error();
    }
    AppendBatchResponse(action, AddElement(reply));
  }
  total.AddListTo(reply += ']');
  reply.push_back('}');
  return {};
}

Status ExecuteTransaction(Call& call) {
  const Input& input = call.input;
  std::vector<StatementText> texts;
  for (const Input& entry : input.Require("TransactStatements")
                                .Objects("TransactStatements", {1, limit::kTransactionActions})) {
    texts.push_back(DecodeStatementText(call, entry));
  }
  const auto token = input.Text("ClientRequestToken", {1, limit::kTokenCharacters});
  ConsumedCapacity capacity(input);
  SHEAF_TRY(call.faults().Check());
  std::vector<Action> actions;
  for (const StatementText& text : texts) {
    Result<Action> action = ParseAction(call, text);
    if (action && action->returns != ReturnValues::kNone) {
      action = Invalid("RETURNING clause is not supported in ExecuteTransaction");
    }
    if (!action) {
      return Within(fmt::format("Validation failed in TransactStatements[{}]", actions.size()),
                    std::move(action.error()));
    }
    actions.push_back(*std::move(action));
  }
  SHEAF_ASSIGN(const bool reads, CheckOneKind(call, actions));
  SHEAF_TRY(CheckTransactionSize(actions));
  capacity.AlsoCall(reads ? "ReadCapacityUnits" : "WriteCapacityUnits");
  const ActionRun run{.mode = ActionRun::Mode::kTransaction,
                      .actions = actions,
                      .capacity = capacity,
                      .token = reads ? "" : token.value_or("")};
  return RunActions(call, run, call.reply, [&](std::string& reply) {
    AddItemResponses(reads ? std::span(actions) : std::span<Action>(), reply += '{');
    capacity.AddListTo(reply);
    reply.push_back('}');
  });
}

}  // namespace sheaf::dynamodb

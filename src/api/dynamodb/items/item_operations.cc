// The operations on one item, and transactions.

#include "api/dynamodb/items/actions.h"
#include "api/dynamodb/items/expression_members.h"
#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/wire/values_in.h"
#include "api/dynamodb/wire/values_out.h"
#include "store/catalog/pins.h"
#include "store/items/items.h"

namespace sheaf::dynamodb {
namespace {

Status WriteOne(Call& call, Action::Kind kind) {
  const Input& input = call.input;
  Action action = DecodeAction(call, kind, input, /*is_in_transaction=*/false);
  action.returns = input
                       .Choice<ReturnValues>("ReturnValues", {"NONE", "ALL_OLD", "UPDATED_OLD",
                                                              "ALL_NEW", "UPDATED_NEW"})
                       .value_or(ReturnValues::kNone);
  if (kind != Action::Kind::kUpdate && action.returns > ReturnValues::kAllOld) {
    call.faults().Note(Invalid("ReturnValues can only be ALL_OLD or NONE"));
  }
  ConsumedCapacity capacity(input);
  const ActionRun run{
      .actions = {&action, 1}, .capacity = capacity, .wants_collections = WantsCollections(input)};
  SHEAF_TRY(call.faults().Check());
  return RunActions(call, run, call.reply, [&](std::string& reply) {
    reply.push_back('{');
    if (!action.item.empty()) AddMember(reply, "Attributes") += action.item;
    capacity.AddObjectTo(reply);
    if (!action.collection.empty()) AddMember(reply, "ItemCollectionMetrics") += action.collection;
    reply.push_back('}');
  });
}

std::vector<Input> TransactItemsIn(const Input& input) {
  return input.Require("TransactItems").Objects("TransactItems", {1, limit::kTransactionActions});
}

}  // namespace

Status PutItem(Call& call) { return WriteOne(call, Action::Kind::kPut); }
Status UpdateItem(Call& call) { return WriteOne(call, Action::Kind::kUpdate); }
Status DeleteItem(Call& call) { return WriteOne(call, Action::Kind::kDelete); }

Status GetItem(Call& call) {
  const Input& input = call.input;
  const Path path = TablePathIn(call, input);
  std::vector<Attribute> attributes = DecodeAttributes(input, "Key", call.blobs);
  ExpressionMembers expressions(input, call.blobs, /*takes_values=*/false);
  const Selection selection{expressions.Paths("AttributesToGet")};
  expressions.Finish();
  const bool is_consistent = input.Flag("ConsistentRead").value_or(false);
  ConsumedCapacity capacity(input);
  SHEAF_TRY(call.faults().Check());

  SHEAF_ASSIGN(const store::Table table, OpenTable(call, path));
  SHEAF_ASSIGN(const PrimaryKey key, KeyFrom(KeySchema(table.definition), attributes));
  store::Pins pins(call.session);
  pins.Add(path, table.id);
  const Result<const ItemView*> found = store::GetItem(call.session, path, key.ref());
  if (!found && found.error().code != Code::kNotFound) return Fail(found.error());
  const AttributesView item = found ? (*found)->attributes : AttributesView();
  call.reply.push_back('{');
  if (item.size() != 0) SHEAF_TRY(selection.AppendTo(AddMember(call.reply, "Item"), item));
  if (capacity.is_wanted()) capacity.Add(table, nullptr, ReadUnits(SizeOf(item), is_consistent));
  capacity.AddObjectTo(call.reply);
  call.reply.push_back('}');
  return {};
}

Status TransactGetItems(Call& call) {
  std::vector<Action> actions;
  for (const Input& entry : TransactItemsIn(call.input)) {
    if (const std::optional<Input> get = entry.Require("Get").Object("Get")) {
      actions.push_back(DecodeAction(call, Action::Kind::kGet, *get, /*is_in_transaction=*/true));
    }
  }
  ConsumedCapacity capacity(call.input);
  capacity.AlsoCall("ReadCapacityUnits");
  SHEAF_TRY(call.faults().Check());
  return RunActions(call, {ActionRun::Mode::kTransaction, actions, capacity}, call.reply,
                    [&](std::string& reply) {
                      AddItemResponses(actions, reply += '{');
                      capacity.AddListTo(reply);
                      reply.push_back('}');
                    });
}

Status TransactWriteItems(Call& call) {
  // In the order of Action::Kind.
  constexpr std::string_view kMembers[] = {"Put", "Update", "Delete", "ConditionCheck"};
  const Input& input = call.input;
  const std::vector<Input> entries = TransactItemsIn(input);
  std::vector<Action> actions;
  actions.reserve(entries.size());
  for (const Input& entry : entries) {
    const std::size_t before = actions.size();
    for (std::size_t kind = 0; kind < std::size(kMembers); ++kind) {
      if (const std::optional<Input> action = entry.Object(kMembers[kind])) {
        actions.push_back(DecodeAction(call, static_cast<Action::Kind>(kind), *action,
                                       /*is_in_transaction=*/true));
      }
    }
    if (actions.size() == before + 1) continue;
    call.faults().Note(Invalid(
        "TransactItems can only contain one of ConditionCheck, Put, Update or Delete each"));
  }
  ConsumedCapacity capacity(input);
  capacity.AlsoCall("WriteCapacityUnits");
  const ActionRun run{
      .mode = ActionRun::Mode::kTransaction,
      .actions = actions,
      .capacity = capacity,
      .wants_collections = WantsCollections(input),
      .token = input.Text("ClientRequestToken", {1, limit::kTokenCharacters}).value_or("")};
  SHEAF_TRY(call.faults().Check());
  SHEAF_TRY(CheckTransactionSize(actions));
  return RunActions(call, run, call.reply, [&](std::string& reply) {
    capacity.AddListTo(reply += '{');
    AddCollections(actions, reply);
    reply.push_back('}');
  });
}

}  // namespace sheaf::dynamodb

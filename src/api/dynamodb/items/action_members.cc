// How requests give actions, and how replies give their outcomes.

#include <algorithm>

#include "api/dynamodb/items/actions.h"
#include "api/dynamodb/items/expression_members.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/wire/values_in.h"
#include "api/dynamodb/wire/values_out.h"

namespace sheaf::dynamodb {

bool ReturnsItemOnFailure(const Input& input) {
  return input.Choice<bool>("ReturnValuesOnConditionCheckFailure", {"NONE", "ALL_OLD"})
      .value_or(false);
}

bool WantsCollections(const Input& input) {
  return input.Choice<bool>("ReturnItemCollectionMetrics", {"NONE", "SIZE"}).value_or(false);
}

void CheckItemSize(Faults& faults, Action& put) {
  put.request_size = SizeOf(put.attributes);
  if (put.request_size > limit::kItemSize) faults.Note(ItemTooLarge());
}

Action DecodeAction(Call& call, Action::Kind kind, const Input& input, bool is_in_transaction) {
  using enum Action::Kind;
  Action action{kind, TablePathIn(call, input),
                DecodeAttributes(input, kind == kPut ? "Item" : "Key", call.blobs)};
  if (kind == kPut) {
    CheckItemSize(call.faults(), action);
  } else if (is_in_transaction) {
    action.request_size = SizeOf(action.attributes);
  }
  ExpressionMembers expressions(input, call.blobs, /*takes_values=*/kind != kGet);
  if (kind == kGet) {
    action.selection.paths = expressions.Paths("");
  } else {
    if (kind == kUpdate && is_in_transaction) input.Require("UpdateExpression");
    if (kind == kCheck) input.Require("ConditionExpression");
    if (kind == kUpdate)
      action.update = expressions.Updates(is_in_transaction ? "" : "AttributeUpdates");
    action.condition =
        expressions.Condition("ConditionExpression", is_in_transaction ? "" : "Expected");
    action.returns_item_on_failure = ReturnsItemOnFailure(input);
  }
  action.request_size += expressions.Finish();
  return action;
}

Status CheckTransactionSize(std::span<const Action> actions) {
  std::size_t size = 0;
  for (const Action& action : actions) size += action.request_size;
  if (size <= limit::kTransactionSize) return {};
  return Invalid("Transaction request cannot be larger than 4 MB, and has {} bytes; split it",
                 size);
}

void AddCollections(std::span<const Action> actions, std::string& reply) {
  std::vector<const Action*> measured;
  for (const Action& action : actions) {
    const auto is_same = [&](const Action* other) {
      return other->table.view() == action.table.view() && other->collection == action.collection;
    };
    if (!action.collection.empty() && std::ranges::none_of(measured, is_same)) {
      measured.push_back(&action);
    }
  }
  if (measured.empty()) return;
  std::ranges::sort(measured, {}, [](const Action* it) { return std::pair(it->table.view(), it); });
  AddMember(reply, "ItemCollectionMetrics") += '{';
  PathView table;
  for (const Action* const action : measured) {
    if (action->table.view() != table) {
      if (!table.empty()) reply.push_back(']');
      table = action->table;
      AddEntry(reply, table.name()) += '[';
    }
    AddElement(reply) += action->collection;
  }
  reply.append("]}");
}

void AddItemResponses(std::span<const Action> actions, std::string& reply) {
  AddMember(reply, "Responses") += '[';
  for (const Action& action : actions) {
    AddElement(reply) += '{';
    if (!action.item.empty()) AddMember(reply, "Item") += action.item;
    reply.push_back('}');
  }
  reply.push_back(']');
}

}  // namespace sheaf::dynamodb

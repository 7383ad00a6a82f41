#include <algorithm>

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

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingReplyBytes = 256 * limits::kKiB;

// The keys that a batch asks of one table.
struct TableRead {
  std::string_view name;  // As it was given.
  Input input;
  Path path;
  std::vector<Input> key_members;
  std::vector<std::vector<Attribute>> attributes;
  Selection selection;
  bool is_consistent = false;

  store::Table table;
  std::vector<PrimaryKey> keys;
  std::size_t answered = 0;
};

TableRead DecodeTableRead(Call& call, std::string_view name, const Input& input) {
  TableRead read{name, input, PathOfTable(call, name),
                 input.Require("Keys").Objects("Keys", {1, limit::kBatchKeys})};
  for (const Input& key : read.key_members) {
    read.attributes.push_back(DecodeAttributes(key, call.blobs));
  }
  ExpressionMembers expressions(input, call.blobs, /*takes_values=*/false);
  read.selection.paths = expressions.Paths("AttributesToGet");
  expressions.Finish();
  read.is_consistent = input.Flag("ConsistentRead").value_or(false);
  return read;
}

Status LocateKeys(TableRead& read) {
  const KeySchema schema(read.table.definition);
  for (std::vector<Attribute>& attributes : read.attributes) {
    SHEAF_ASSIGN(const PrimaryKey key, KeyFrom(schema, attributes));
    if (std::ranges::count(read.keys, key) != 0) {
      return Invalid("Provided list of item keys contains duplicates");
    }
    read.keys.push_back(key);
  }
  return {};
}

// `size` is that of all the items that the reply has, and past the limit once one did not fit.
Status ReadKeys(Call& call, TableRead& read, ConsumedCapacity& capacity, std::size_t& size) {
  if (size > limit::kBatchReplySize) return {};
  std::vector<store::ItemRef> items;
  items.reserve(read.keys.size());
  for (const PrimaryKey& key : read.keys) items.push_back(key.ref());
  store::Pins pins(call.session);
  pins.Add(read.path, read.table.id);
  return store::GetBatch(
      call.session, read.path, items, [&](const Result<const ItemView*>& found) -> Status {
        SHEAF_ASSIGN(const ItemView* const view, found);
        const AttributesView item = view != nullptr ? view->attributes : AttributesView();
        const std::size_t item_size = SizeOf(item);
        // Another API may have written an item that is larger than the limit by itself.
        size += std::min(item_size, limit::kBatchReplySize);
        if (size > limit::kBatchReplySize) return {};
        ++read.answered;
        capacity.Add(read.table, nullptr, ReadUnits(item_size, read.is_consistent));
        if (item.size() != 0) SHEAF_TRY(read.selection.AppendTo(AddElement(call.reply), item));
        if (call.reply.size() <= kNonBlockingReplyBytes) return {};
        SHEAF_TRY(call.session.RequireBlocking());
        return call.memory.GrowTo(call.reply.size());
      });
}

// The table's entry of the request, with only the keys that are left.
void AddUnprocessed(const TableRead& read, std::string& reply) {
  if (read.answered == read.keys.size()) return;
  AddMember(AddEntry(reply, read.name) += '{', "Keys") += '[';
  for (const Input& key : std::span(read.key_members).subspan(read.answered)) {
    AddElement(reply) += key.json().Text();
  }
  reply.push_back(']');
  for (const std::string_view name :
       {"AttributesToGet", "ConsistentRead", "ProjectionExpression", "ExpressionAttributeNames"}) {
    if (const auto member = read.input.json().Find(name)) AddMember(reply, name) += member->Text();
  }
  reply.push_back('}');
}

Action DecodeWriteRequest(Call& call, const Path& table, const Input& request) {
  const std::optional<Input> put = request.Object("PutRequest");
  const std::optional<Input> deletion = request.Object("DeleteRequest");
  if (put.has_value() == deletion.has_value()) {
    call.faults().Note(Invalid("a write has exactly one of PutRequest and DeleteRequest"));
    return {};
  }
  if (deletion)
    return {Action::Kind::kDelete, table, DecodeAttributes(*deletion, "Key", call.blobs)};
  Action action{Action::Kind::kPut, table, DecodeAttributes(*put, "Item", call.blobs)};
  CheckItemSize(call.faults(), action);
  return action;
}

Failure TooManyRequested(std::string_view operation, std::size_t count, std::size_t most) {
  return Invalid("{} requested for the {} call: {}, and it takes 1 to {}",
                 count == 0 ? "No items" : "Too many items", operation, count, most);
}

}  // namespace

Status BatchGetItem(Call& call) {
  const Input& input = call.input;
  std::vector<TableRead> reads;
  std::size_t count = 0;
  if (const auto tables =
          input.Require("RequestItems").Object("RequestItems", {1, limit::kBatchKeys})) {
    tables->ForEachMember([&](std::string_view name, Json json) {
      const std::optional<Input> entry = input.AsObject(name, json);
      if (entry) count += reads.emplace_back(DecodeTableRead(call, name, *entry)).attributes.size();
    });
  }
  ConsumedCapacity capacity(input);
  SHEAF_TRY(call.faults().Check());
  if (count == 0 || count > limit::kBatchKeys) {
    return TooManyRequested("BatchGetItem", count, limit::kBatchKeys);
  }
  for (TableRead& read : reads) {
    SHEAF_ASSIGN(read.table, OpenTable(call, read.path));
  }
  for (TableRead& read : reads) SHEAF_TRY(LocateKeys(read));

  std::string& reply = call.reply = R"({"Responses":{)";
  std::size_t size = 0;
  for (TableRead& read : reads) {
    AddEntry(reply, read.name) += '[';
    SHEAF_TRY(ReadKeys(call, read, capacity, size));
    reply.push_back(']');
  }
  reply.append(R"(},"UnprocessedKeys":{)");
  for (const TableRead& read : reads) AddUnprocessed(read, reply);
  capacity.AddListTo(reply += '}');
  reply.push_back('}');
  return {};
}

// One commit is cheaper than one for each item, and leaves nothing unprocessed.
Status BatchWriteItem(Call& call) {
  const Input& input = call.input;
  std::vector<Action> actions;
  if (const auto tables =
          input.Require("RequestItems").Object("RequestItems", {1, limit::kBatchWrites})) {
    tables->ForEachMember([&](std::string_view name, Json requests) {
      const Path table = PathOfTable(call, name);
      for (const Json json : input.AsList(name, requests, {1, limit::kBatchWrites})) {
        const std::optional<Input> request = input.AsObject(name, json);
        if (request) actions.push_back(DecodeWriteRequest(call, table, *request));
      }
    });
  }
  ConsumedCapacity capacity(input);
  const ActionRun run{
      .actions = actions, .capacity = capacity, .wants_collections = WantsCollections(input)};
  SHEAF_TRY(call.faults().Check());
  if (actions.empty() || actions.size() > limit::kBatchWrites) {
    return TooManyRequested("BatchWriteItem", actions.size(), limit::kBatchWrites);
  }
  return RunActions(call, run, call.reply, [&](std::string& reply) {
    capacity.AddListTo(reply = R"({"UnprocessedItems":{})");
    AddCollections(actions, reply);
    reply.push_back('}');
  });
}

}  // namespace sheaf::dynamodb

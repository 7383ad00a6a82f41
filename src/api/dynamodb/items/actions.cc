#include "api/dynamodb/items/actions.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/dynamodb/reads/key_conditions.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/text.h"
#include "store/items/rewrite.h"

namespace sheaf::dynamodb {
namespace {

bool Removes(const UpdateAction& action) {
  return action.kind == UpdateAction::Kind::kRemove || action.kind == UpdateAction::Kind::kDelete;
}

Status RefuseKeyTargets(const KeySchema& table, const Update& update) {
  for (const UpdateAction& action : update) {
    if (table.Find(action.target.name.stored) == nullptr) continue;
    return Invalid(
        "One or more parameter values were invalid: Cannot update attribute {}. This attribute is "
        "part of the key",
        action.target.name.given);
  }
  return {};
}

bool HasAttributes(const AttributesView& item, std::span<const Attribute> attributes) {
  if (item.size() != attributes.size()) return false;
  for (std::size_t i = 0; i < item.size(); ++i) {
    if (item[i] != attributes[i]) return false;
  }
  return true;
}

// Sheaf has no limit on a collection, and does not measure one.
std::string CollectionOf(const store::TableDef& table, const PrimaryKey& key) {
  if (std::ranges::none_of(table.all_indexes(), &store::IndexDef::is_local)) return {};
  const Attribute partition_key[] = {{table.key_rule().key.name, key.values.front()}};
  std::string json = R"({"ItemCollectionKey":)";
  AppendItem(json, partition_key);
  return json.append(R"(,"SizeEstimateRangeGB":[0.0,1.0]})");
}

class ActionRewriter final : public store::Rewriter {
 public:
  ActionRewriter(const ActionRun& run, absl::FunctionRef<void(std::string&)> write_reply)
      : run_(run), write_reply_(write_reply) {}

  Status Locate(std::span<const store::Table* const> tables,
                std::span<store::ItemRef> items) override {
    Begin();
    for (const store::Table* const table : tables) SHEAF_TRY(RequireServed(*table));
    for (std::size_t i = 0; i < items.size(); ++i) {
      Action& action = run_.actions[i];
      const KeySchema schema(tables[i]->definition);
      const bool is_put = action.kind == Action::Kind::kPut;
      if (action.is_statement && !is_put) {
        SHEAF_ASSIGN(action.attributes, KeyInWhere(schema, action.condition));
      }
      if (Status matched = MatchKey(schema, action.attributes, is_put); !matched) {
        action.fault = matched.error();
        return matched;
      }
      SHEAF_ASSIGN(action.key, TakeKey(schema, action.attributes));
      SHEAF_TRY(RefuseKeyTargets(schema, action.update));
      for (std::size_t other = 0; other < i; ++other) {
        if (tables[other] == tables[i] && run_.actions[other].key == action.key) return Repeated();
      }
      items[i] = action.key.ref();
    }
    return {};
  }

  void Begin() override {
    run_.capacity.Clear();
    has_fault_ = false;
    for (Action& action : run_.actions) {
      action.fault.reset();
      action.item.clear();
    }
  }

  Result<const store::Write*> Decide(std::size_t index, const store::Table& table,
                                     const ItemView* item) override {
    Action& action = run_.actions[index];
    blobs_.clear();
    const Result<bool> writes = Perform(action, table, item);
    if (writes) return *writes && !has_fault_ ? &write_ : nullptr;
    action.fault = writes.error();
    has_fault_ = true;
    if (!is_transaction()) return Fail(writes.error());
    return nullptr;
  }

  Status Finish(std::string& reply) override {
    if (has_fault_) return Fail(Code::kConditionFailed);
    reply.clear();
    write_reply_(reply);
    return {};
  }

 private:
  bool is_transaction() const { return run_.mode == ActionRun::Mode::kTransaction; }

  Failure Repeated() const {
    return Invalid("{}", is_transaction()
                             ? "Transaction request cannot include multiple operations on one item"
                             : "Provided list of item keys contains duplicates");
  }

  // Returns whether `write_` is to be applied. A file without attributes is no item.
  Result<bool> Perform(Action& action, const store::Table& table, const ItemView* item) {
    using enum Action::Kind;
    const AttributesView old = item != nullptr ? item->attributes : AttributesView();
    const bool exists = old.size() != 0;
    if (action.kind == kGet) return Get(action, table, old);
    if (action.kind == kPut) SHEAF_TRY(FitToIndexes(table.definition, action.attributes, {}));
    if (const Status allowed = Test(action, old); !allowed) {
      if (exists && action.returns_item_on_failure) AppendItem(action.item, old);
      return Fail(allowed.error());
    }
    std::span<const Attribute> after;
    if (action.kind == kPut) after = action.attributes;
    if (action.kind == kUpdate) {
      SHEAF_ASSIGN(after, Updated(action, table, old));
    }
    SHEAF_TRY(Report(action, table, old, after));
    write_ = {
        .kind = action.kind == kDelete ? store::Write::Kind::kDelete : store::Write::Kind::kPut,
        .attributes = after,
        .keeps_expiry = action.kind == kUpdate};
    if (after.empty()) return action.kind == kDelete && exists;
    // A write that changes nothing leaves no record in the stream.
    return !table.definition.feed || !exists || item->header.expires != 0 ||
           table.definition.time_to_live.value_or(0) != 0 || !HasAttributes(old, after);
  }

  static Status Test(const Action& action, const AttributesView& old) {
    const bool exists = old.size() != 0;
    if (action.is_statement && action.kind == Action::Kind::kPut && exists) {
      return Fail(Code::kItemExists);
    }
    if (action.is_statement && action.kind == Action::Kind::kDelete && !exists) return {};
    return Holds(action.condition, old) ? Status() : Fail(Code::kConditionFailed);
  }

  Result<bool> Get(Action& action, const store::Table& table, const AttributesView& item) const {
    if (item.size() != 0 && Holds(action.condition, item)) {
      SHEAF_TRY(action.selection.AppendTo(action.item, item));
    }
    if (run_.capacity.is_wanted()) {
      run_.capacity.Add(table, nullptr, Factor() * ReadUnits(SizeOf(item), run_.is_consistent));
    }
    return false;
  }

  // Empty if there is still no item.
  Result<std::span<const Attribute>> Updated(const Action& action, const store::Table& table,
                                             const AttributesView& old) {
    Projection* const written =
        action.returns == ReturnValues::kUpdatedNew ? &targets_.paths : nullptr;
    SHEAF_TRY(ApplyUpdate(action.update, old, blobs_, updated_, written));
    if (old.size() == 0) {
      if (!action.update.empty() && std::ranges::all_of(action.update, Removes)) return {};
      updated_.insert(updated_.end(), action.attributes.begin(), action.attributes.end());
      SortAttributes(updated_);
    }
    SHEAF_TRY(FitToIndexes(table.definition, updated_, old));
    if (SizeOf(updated_) > limit::kItemSize) return ItemTooLarge();
    return updated_;
  }

  double Factor() const { return is_transaction() ? 2 : 1; }

  // Works out all that the reply says of a write.
  Status Report(Action& action, const store::Table& table, const AttributesView& old,
                std::span<const Attribute> after) {
    const bool is_check = action.kind == Action::Kind::kCheck;
    const bool costs_indexes =
        run_.capacity.is_wanted() && table.definition.indexes != nullptr && !is_check;
    AttributesView encoded;
    if (costs_indexes || action.returns == ReturnValues::kUpdatedNew) {
      SHEAF_TRY(EncodeAttributes(after, encoded_));
      SHEAF_ASSIGN(encoded, AttributesView::Parse(encoded_));
    }
    if (run_.capacity.is_wanted()) {
      run_.capacity.Add(table, nullptr,
                        Factor() * WriteUnits(std::max(SizeOf(old), SizeOf(after))));
    }
    if (costs_indexes) run_.capacity.AddIndexWrites(table, old, encoded);
    if (run_.wants_collections && !is_check) {
      action.collection = CollectionOf(table.definition, action.key);
    }
    switch (action.returns) {
      case ReturnValues::kNone: break;
      case ReturnValues::kAllOld: AppendItem(action.item, old); break;
      case ReturnValues::kAllNew: AppendItem(action.item, after); break;
      case ReturnValues::kUpdatedOld: SHEAF_TRY(AppendTargets(action, old)); break;
      case ReturnValues::kUpdatedNew: SHEAF_TRY(AppendTargets(action, encoded)); break;
    }
    if (action.item == "{}") action.item.clear();
    return {};
  }

  // For the new item, `Updated` has found where the targets lie.
  Status AppendTargets(Action& action, const AttributesView& item) {
    if (action.returns == ReturnValues::kUpdatedOld) {
      targets_.paths.clear();
      for (const UpdateAction& part : action.update) targets_.paths.push_back(part.target);
    }
    return targets_.is_all() ? Status() : targets_.AppendTo(action.item, item);
  }

  const ActionRun& run_;
  const absl::FunctionRef<void(std::string&)> write_reply_;
  bool has_fault_ = false;
  // These are of the action that was last decided.
  store::Write write_;
  BlobStore blobs_;
  std::vector<Attribute> updated_;
  Selection targets_;
  std::string encoded_;
};

Failure Cancel(Call& call, std::span<const Action> actions) {
  std::string& json = call.state.error_members = R"(,"CancellationReasons":[)";
  std::vector<std::string_view> codes;
  for (const Action& action : actions) {
    codes.push_back(action.fault ? ReasonOf(*action.fault) : "None");
    AppendJsonString(AddMember(AddElement(json) += '{', "Code"), codes.back());
    if (action.fault) AppendJsonString(AddMember(json, "Message"), MessageOf(*action.fault));
    if (action.fault && !action.item.empty()) AddMember(json, "Item") += action.item;
    json.push_back('}');
  }
  json.push_back(']');
  return Raise(Exception::kTransactionCanceled,
               "Transaction cancelled, please refer cancellation reasons for specific reasons [{}]",
               fmt::to_string(fmt::join(codes, ", ")));
}

}  // namespace

Status RunActions(Call& call, const ActionRun& run, std::string& reply,
                  absl::FunctionRef<void(std::string&)> write_reply) {
  absl::InlinedVector<PathView, 2> tables;
  for (const Action& action : run.actions) tables.push_back(action.table);
  const std::uint64_t fingerprint = run.token.empty() ? 0 : FingerprintOf(call.input.json());
  ActionRewriter rewriter(run, write_reply);
  Status outcome =
      store::RewriteItems(call.session, {tables, run.token, fingerprint}, rewriter, reply);
  if (outcome) return outcome;

  const Error& error = outcome.error();
  const bool is_refusal = error.code == Code::kInvalidArgument || error.code == Code::kTooLarge ||
                          error.code == Code::kConditionFailed || error.code == Code::kItemExists;
  if (!is_refusal) return outcome;
  if (error.operation) {
    run.actions[*error.operation].fault = error;
    run.actions[*error.operation].item.clear();
  }
  const auto failed =
      std::ranges::find_if(run.actions, [](const Action& it) { return it.fault.has_value(); });
  if (failed == run.actions.end()) return outcome;
  if (run.mode == ActionRun::Mode::kTransaction) return Cancel(call, run.actions);
  if (!failed->item.empty()) call.state.error_members = R"(,"Item":)" + failed->item;
  return outcome;
}

}  // namespace sheaf::dynamodb

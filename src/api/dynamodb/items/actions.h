#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/dynamodb/call.h"
#include "api/dynamodb/items/capacity.h"
#include "api/dynamodb/items/selection.h"
#include "api/dynamodb/tables/keys.h"
#include "expr/dynamodb/partiql.h"

// What a single write, a batch, a transaction or a statement does to one item. All of them run as
// one transaction of the store.
namespace sheaf::dynamodb {

struct Action {
  enum class Kind : std::uint8_t { kPut, kUpdate, kDelete, kCheck, kGet };

  Kind kind = Kind::kPut;
  Path table;
  std::vector<Attribute> attributes;  // The item of kPut, and otherwise the key.
  Term condition;                     // kGet gives no item where it is false.
  Update update;
  Selection selection;  // For kGet.
  ReturnValues returns = ReturnValues::kNone;
  bool returns_item_on_failure = false;
  // PartiQL's rules: the key lies in the condition, a put needs a missing item, and a delete of a
  // missing one succeeds.
  bool is_statement = false;
  std::size_t request_size = 0;

  // The rest is its outcome.
  PrimaryKey key;
  std::optional<Error> fault;
  std::string item;        // A JSON object, or empty: what it returns, also after a fault.
  std::string collection;  // Its ItemCollectionMetrics, or empty.
};

// Reads the members of a request, or of a transaction's entry, which has no legacy ones.
Action DecodeAction(Call& call, Action::Kind kind, const Input& input, bool is_in_transaction);
// Sets the `request_size` of a put, and refuses an item that is too large.
void CheckItemSize(Faults& faults, Action& put);
bool ReturnsItemOnFailure(const Input& input);

struct ActionRun {
  enum class Mode : std::uint8_t {
    kPlain,        // The first fault is the request's error.
    kTransaction,  // The faults of all the actions are reasons of a TransactionCanceledException.
  };

  Mode mode = Mode::kPlain;
  std::span<Action> actions;
  ConsumedCapacity& capacity;
  bool wants_collections = false;
  bool is_consistent = true;  // For the capacity of kGet.
  std::string_view token;     // The ClientRequestToken, or empty.
};

// Reads ReturnItemCollectionMetrics.
bool WantsCollections(const Input& input);

// Commits all the actions or none. `write_reply` is given an empty string, once all have succeeded.
Status RunActions(Call& call, const ActionRun& run, std::string& reply,
                  absl::FunctionRef<void(std::string&)> write_reply);

// Adds ItemCollectionMetrics, by table, to the object that is open at the end of `reply`.
void AddCollections(std::span<const Action> actions, std::string& reply);
// Adds Responses, with each action's item or none.
void AddItemResponses(std::span<const Action> actions, std::string& reply);
// For the actions of a transaction.
Status CheckTransactionSize(std::span<const Action> actions);

}  // namespace sheaf::dynamodb

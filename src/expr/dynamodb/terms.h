#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "expr/dynamodb/paths.h"
#include "expr/dynamodb/values.h"

// Conditions and updates, from an expression, from the legacy members or from PartiQL. They differ
// from V3IO's in nearly every rule, so they have a tree and an evaluator of their own. A term
// refers to its text and to its values.
namespace sheaf::dynamodb {

struct Term {
  enum class Kind : std::uint8_t {
    kPath,
    kValue,
    kSize,
    // These are the values of an update.
    kIfNotExists,
    kListAppend,
    kPlus,
    kMinus,
    // The rest are conditions.
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kBetween,
    kIn,
    kExists,
    kHasType,
    kBeginsWith,
    kContains,
    kNot,
    kAnd,  // These two take any number of operands.
    kOr,
  };

  static Term Of(DocumentPath path) { return {.kind = Kind::kPath, .path = std::move(path)}; }
  static Term Of(const Value& value) { return {.kind = Kind::kValue, .value = value}; }
  template <typename... Terms>
  static Term Of(Kind kind, Terms&&... operands) {
    Term term{kind};
    term.operands.reserve(sizeof...(operands));
    (term.operands.push_back(std::forward<Terms>(operands)), ...);
    return term;
  }

  Kind kind = Kind::kAnd;  // Without operands, that always holds.
  bool is_parenthesized = false;
  DocumentPath path;
  Value value;
  std::vector<Term> operands;

  bool is_empty() const { return kind == Kind::kAnd && operands.empty(); }
  // Whether it is a top-level attribute.
  bool is_attribute() const { return kind == Kind::kPath && path.steps.empty(); }
};

// Refuses operands that the term's own operator cannot take, whatever the item.
Status CheckOperands(const Term& term);

// A missing item has no attributes.
bool Holds(const Term& condition, const AttributesView& item);

// Adds the stored names of the attributes that it reads.
void AddNamesIn(const Term& term, std::vector<std::string_view>& names);
// Adds the terms that must all hold for it to hold.
void AddConjuncts(const Term& condition, std::vector<const Term*>& conjuncts);

struct UpdateAction {
  enum class Kind : std::uint8_t {
    kSet,
    kRemove,
    kAdd,
    kDelete,
    kLegacyAdd,  // It also appends to a list.
  };

  Kind kind = Kind::kSet;
  DocumentPath target;
  Term value;  // A constant, except for kSet.
};

// Sorted by target, and apart.
using Update = std::vector<UpdateAction>;
// Also refuses a constant that its action cannot take.
Status SortUpdate(Update& update);

// Replaces `out` with the attributes that the update makes of the item's. They refer to those, to
// the update and to `blobs`. A fault is kInvalidArgument. Unless `written` is null, it gets the
// targets that have a value afterwards, with the indexes that they then have.
Status ApplyUpdate(const Update& update, const AttributesView& item, BlobStore& blobs,
                   std::vector<Attribute>& out, Projection* written = nullptr);

}  // namespace sheaf::dynamodb

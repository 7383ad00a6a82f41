#pragma once

#include <optional>
#include <span>

#include "expr/core/arrays.h"
#include "expr/core/program.h"
#include "expr/core/workspace.h"
#include "model/item.h"

namespace sheaf::expr {

// The attributes that an evaluation starts from: an item's, or else those listed.
struct Source {
  const ItemView* item = nullptr;
  std::span<const Attribute> listed;

  std::optional<Value> Find(const Symbol& symbol) const {
    if (item != nullptr) {
      return symbol.system ? item->System(*symbol.system) : item->attributes.Find(symbol.name);
    }
    for (const Attribute& attribute : listed) {
      if (attribute.name == symbol.name) return attribute.value;
    }
    return std::nullopt;
  }
};

// An attribute as an update has left it so far.
struct Variable {
  enum class State : std::uint8_t { kUnread, kMissing, kStored, kAssigned };

  State state = State::kUnread;
  Operand operand;
};

// Evaluates the nodes of a tree on one item.
class Evaluator {
 public:
  // For a condition, in which a fault makes the nearest test false.
  Evaluator(const Tree& tree, Source source, Workspace& workspace)
      : tree_(tree), source_(source), workspace_(workspace) {}

  // For an update, which a fault ends. It has an unread variable for each of the tree's symbols.
  Evaluator(const Tree& tree, Source source, Workspace& workspace, Variable* variables)
      : tree_(tree), source_(source), workspace_(workspace), variables_(variables) {}

  bool IsTrue(const Node& term) { return Test(term) == Truth::kTrue; }
  Status Execute(const Statement& statement);

 private:
  enum class Truth : std::uint8_t { kFalse, kTrue, kFault };
  static constexpr std::uint32_t kNone = UINT32_MAX;

  static Truth TruthOf(bool value) { return value ? Truth::kTrue : Truth::kFalse; }
  bool in_update() const { return variables_ != nullptr; }
  Truth Faulted() const { return in_update() ? Truth::kFault : Truth::kFalse; }

  Truth Test(const Node& node);
  Truth TestSeries(const Node& node);
  Truth TestComparison(const Node& node);
  Truth TestMembership(const Node& node);
  Truth TestAgainst(Op comparison, const Value& left, const Node& right);
  Truth TestValue(const Node& node);

  // These return false on a fault.
  bool Evaluate(const Node& node, Operand& out);
  bool Compute(const Node& node, Operand& out);
  bool ComputeChain(const Node& node, Operand& out);
  bool ComputeCall(const Node& node, Operand& out);
  bool ComputeMatch(const Node& node, Operand& out);
  bool ComputeIndexed(const Node& node, Operand& out);
  bool Assign(const Statement& statement);

  // For an element or a slice: the array that it names, and which part.
  std::optional<ArrayView> Locate(const Node& node, Range& range);
  bool EvaluateIndex(const Node& node, std::int64_t& index);

  // Each takes a kAttribute node. A missing attribute is not yet a fault.
  std::optional<Value> Peek(const Node& attribute);
  bool Read(const Node& attribute, Operand& out);

  bool Missing(const Node& attribute);
  // Gives the fault a position, unless a deeper node did. Returns false.
  bool SetFaultPosition(std::uint32_t position);

  const Tree& tree_;
  const Source source_;
  Workspace& workspace_;
  Variable* const variables_ = nullptr;
  std::uint32_t consumed_symbol_ = kNone;
  std::uint32_t fault_position_ = kNone;
};

}  // namespace sheaf::expr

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
  Truth TestSet(const Operand& subject, const Node& set);
  Truth TestAgainst(Op comparison, const Operand& left, const Node& right);
  Truth TestOperands(Op comparison, const Operand& left, const Operand& right, const Node& place);
  Truth TestExists(const Node& node);
  Truth TestValue(const Node& node);

  // These return false on a fault.
  bool Evaluate(const Node& node, Operand& out);
  bool Compute(const Node& node, Operand& out);
  bool ComputeChain(const Node& node, Operand& out);
  bool ComputeCall(const Node& node, Operand& out);
  bool ComputeMatch(const Node& node, Operand& out);
  bool Assign(const Statement& statement);

  // In these, `path` is a kPath or a kSlice node. The first two give kFalse, with the reason as the
  // workspace's fault, if the path leads nowhere. For a slice, `value` is the whole list or array.
  Truth Follow(const Node& path, Value& value, Range& range);
  Truth ReadPath(const Node& path, Operand& out);
  // Sets what the path names or, if `value` is null, removes it.
  bool ChangePath(const Node& path, const Operand* value);
  bool ChangeBelow(const Node& path, const Node& step, Operand& parent, const Operand* value);
  bool IsLastStep(const Node& path, const Node& step) const;
  Variable& VariableOf(const Node& path) { return variables_[tree_[path.payload].payload]; }
  // `first` is a slice's first index.
  bool EvaluateRange(const Node& first, const Value& parent, Range& range);
  bool AssignSlice(const Node& first, Operand& array, const Value& value);

  // Each takes a kAttribute node. A missing attribute is not yet a fault.
  std::optional<Value> Peek(const Node& attribute);
  bool Read(const Node& attribute, Operand& out);

  // Both record the fault, and Missing also its position.
  void NoteMissing(const Node& attribute);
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

#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "expr/core/op.h"
#include "expr/core/pattern.h"
#include "model/names.h"
#include "model/value.h"

// A parsed expression, in flat vectors that the next parse reuses.
namespace sheaf::expr {

// An index into Tree::nodes.
using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = 0;

// A run of one operator is one node with many children, so a tree is only as deep as its text is
// nested, and may be walked by recursion.
struct Node {
  Op op = Op::kNone;
  Op join = Op::kNone;  // In a chain, the operator before this operand.
  // A comparison whose children are an attribute and then a constant.
  bool is_simple = false;
  std::uint32_t position = 0;  // Byte offsets in the text.
  std::uint32_t join_position = 0;
  std::uint32_t payload = 0;  // See Op for a leaf; otherwise the first child.
  NodeId next = kNoNode;      // The next child of the same parent.
};

// One of the distinct attributes that the text names.
struct Symbol {
  std::string_view name;
  std::optional<SystemAttribute> system;
  bool is_target = false;
};

// Neighbouring constants of an IN list: a range of Tree::members, ordered by SortSet.
struct Set {
  std::uint32_t begin = 0;
  std::uint32_t size = 0;
};

struct Statement {
  NodeId target = kNoNode;  // An attribute, a path or a slice.
  NodeId value = kNoNode;   // None for REMOVE.
  // The value names the target just once, and so may take its bytes and extend them in place.
  bool consumes_target = false;
};

struct Tree {
  std::string_view text;
  std::vector<Node> nodes;
  std::vector<Value> constants;
  std::vector<Symbol> symbols;
  std::vector<Set> sets;
  std::vector<Value> members;
  // The same for a decimal to be looked up in, with each long number's exact value. Empty if no
  // member is one.
  std::vector<Value> exact_members;
  std::vector<Pattern> patterns;
  // Buffers for decoded blobs, which outlive a parse, and the memory that they hold.
  std::deque<std::string> blobs;
  std::size_t blob_capacity = 0;

  const Node& operator[](NodeId id) const { return nodes[id]; }

  Value ConstantOf(const Node& node) const {
    return node.op == Op::kSmallInt ? Value::Int(static_cast<std::int32_t>(node.payload))
                                    : constants[node.payload];
  }

  // For a kLongNumber.
  const Value& ExactOf(const Node& node) const { return constants[node.payload + 1]; }

  std::span<const Value> MembersOf(const Node& node, bool is_exact = false) const {
    return std::span(is_exact && !exact_members.empty() ? exact_members : members)
        .subspan(sets[node.payload].begin, sets[node.payload].size);
  }
};

struct Program {
  Tree own_tree;
  // Another program's, in a result of Condition::TermsOn.
  const Tree* tree = &own_tree;

  // A condition: its top-level AND terms.
  std::vector<NodeId> terms;

  // An update: its statements, and the symbols that they write, in order of name.
  std::vector<Statement> statements;
  std::vector<std::uint32_t> targets;
};

// Empties `program`, if there is one. It keeps its memory unless a large parse inflated it.
void Recycle(std::unique_ptr<Program>& program);

// kInvalidArgument for what is wrong at byte `position` of `text`.
[[gnu::cold]] Failure FailAt(std::string_view text, std::size_t position, std::string_view what);

}  // namespace sheaf::expr

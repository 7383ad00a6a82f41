#pragma once

#include <cstdint>
#include <string_view>

#include "expr/core/program.h"
#include "expr/expression.h"

namespace sheaf::expr {

// Adds to a Tree what the parser reads, in the form that is quickest to evaluate.
// A thread has one Builder at a time.
class Builder {
 public:
  // The children of a node that is being built.
  struct List {
    NodeId first = kNoNode;
    NodeId last = kNoNode;
  };

  Builder(Tree& tree, std::string_view text, Bindings bindings);
  Builder(const Builder&) = delete;
  ~Builder();

  NodeId Add(Op op, std::uint32_t position, std::uint32_t payload) {
    tree_.nodes.push_back({.op = op, .position = position, .payload = payload});
    return static_cast<NodeId>(tree_.nodes.size() - 1);
  }

  void Append(List& list, NodeId child) {
    if (list.first == kNoNode) {
      list.first = child;
    } else {
      tree_.nodes[list.last].next = child;
    }
    list.last = child;
  }

  NodeId Constant(const Value& value, std::uint32_t position);
  // The literal `text`, which was read as the double `nearest`.
  NodeId Real(std::string_view text, double nearest, std::uint32_t position);
  NodeId Attribute(std::string_view name, std::uint32_t position);
  // A sign before a constant number gives a constant.
  NodeId Unary(Op op, std::uint32_t position, NodeId operand);
  NodeId Comparison(Op op, std::uint32_t position, NodeId left, NodeId right);

  // Appends the node just built to an IN list, gathering neighbouring constants into a set.
  void AppendMember(List& list, NodeId member);
  // Call once, when all is built.
  void SortSets();

  Result<NodeId> Placeholder(std::string_view name, std::uint32_t position);
  // These two turn a constant string into a constant blob, or a pattern.
  Status DecodeBlob(NodeId string);
  Status CompilePattern(NodeId string);
  // Converts the node just built. A constant gives a constant.
  Result<NodeId> ConvertToDecimal(NodeId operand, std::uint32_t position);

 private:
  std::uint32_t Intern(std::string_view name);
  NodeId LongNumber(double nearest, const Decimal& exact, std::uint32_t position);
  Value TakeLastConstant();
  bool IsString(NodeId node) const;

  Tree& tree_;
  Bindings bindings_;
  std::size_t bound_bytes_ = 0;
  std::size_t blobs_used_ = 0;
};

}  // namespace sheaf::expr

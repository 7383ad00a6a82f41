#include "expr/core/builder.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "expr/core/compare.h"
#include "model/numbers.h"

namespace sheaf::expr {
namespace {

// Most expressions name so few attributes that a search beats a hash table.
constexpr std::size_t kSearchedSymbols = 4;
constexpr std::size_t kIndexCapacityKept = 16 * 1024;

// The symbols after the searched ones.
absl::flat_hash_map<std::string_view, std::uint32_t>& SymbolIndex() {
  thread_local absl::flat_hash_map<std::string_view, std::uint32_t> index;
  return index;
}

// The comparison that holds when the operands trade places.
Op Mirrored(Op comparison) {
  switch (comparison) {
    case Op::kLess: return Op::kGreater;
    case Op::kLessOrEqual: return Op::kGreaterOrEqual;
    case Op::kGreater: return Op::kLess;
    case Op::kGreaterOrEqual: return Op::kLessOrEqual;
    default: return comparison;
  }
}

}  // namespace

Builder::Builder(Tree& tree, std::string_view text, Bindings bindings)
    : tree_(tree), bindings_(bindings) {
  tree_.text = text;
  // A node takes a byte of text at least. Pages never touched cost nothing, and growing would copy.
  if (text.size() > limits::kMiB) tree_.nodes.reserve(text.size() + 1);
  tree_.nodes.emplace_back();  // kNoNode
}

Builder::~Builder() {
  if (tree_.symbols.size() <= kSearchedSymbols) return;
  auto& index = SymbolIndex();
  // Erasing keeps the table's memory, and clearing frees it.
  if (index.capacity() <= kIndexCapacityKept) {
    index.erase(index.begin(), index.end());
  } else {
    index.clear();
  }
}

NodeId Builder::Constant(const Value& value, std::uint32_t position) {
  if (value.type() == Type::kInt && value.as_int() == static_cast<std::int32_t>(value.as_int())) {
    return Add(Op::kSmallInt, position, static_cast<std::uint32_t>(value.as_int()));
  }
  tree_.constants.push_back(value);
  return Add(Op::kConstant, position, tree_.constants.size() - 1);
}

NodeId Builder::Real(std::string_view text, double nearest, std::uint32_t position) {
  if (!KeepsDigits(text, nearest)) {
    if (const Result<Decimal> exact = Decimal::Parse(text))
      return LongNumber(nearest, *exact, position);
  }
  return Constant(Value::Double(nearest), position);
}

NodeId Builder::LongNumber(double nearest, const Decimal& exact, std::uint32_t position) {
  tree_.constants.push_back(Value::Double(nearest));
  tree_.constants.push_back(Value::Dec(exact));
  return Add(Op::kLongNumber, position, tree_.constants.size() - 2);
}

NodeId Builder::Attribute(std::string_view name, std::uint32_t position) {
  return Add(Op::kAttribute, position, Intern(name));
}

std::uint32_t Builder::Intern(std::string_view name) {
  const std::size_t count = tree_.symbols.size();
  for (std::uint32_t i = 0; i < std::min(count, kSearchedSymbols); ++i) {
    if (tree_.symbols[i].name == name) return i;
  }
  if (count >= kSearchedSymbols) {
    const auto [entry, added] = SymbolIndex().try_emplace(name, count);
    if (!added) return entry->second;
  }
  tree_.symbols.push_back({name, FindSystemAttribute(name)});
  return count;
}

NodeId Builder::Unary(Op op, std::uint32_t position, NodeId operand) {
  if (op != Op::kComplement && IsLiteral(tree_[operand].op)) {
    const Value value = tree_.ConstantOf(tree_[operand]);
    if (op == Op::kPlus && value.is_number()) return operand;
    if (tree_[operand].op == Op::kLongNumber) {
      const Decimal exact = tree_.ExactOf(tree_[operand]).as_decimal();
      return LongNumber(-TakeLastConstant().as_double(), exact.Negated(), position);
    }
    if (value.type() == Type::kDecimal) {
      return Constant(Value::Dec(TakeLastConstant().as_decimal().Negated()), position);
    }
    if (value.type() == Type::kDouble) {
      return Constant(CanonicalDouble(-TakeLastConstant().as_double()), position);
    }
    if (value.type() == Type::kInt && value.as_int() != INT64_MIN) {
      return Constant(Value::Int(-TakeLastConstant().as_int()), position);
    }
  }
  return Add(op, position, operand);
}

NodeId Builder::Comparison(Op op, std::uint32_t position, NodeId left, NodeId right) {
  if (IsLiteral(tree_[left].op) && tree_[right].op == Op::kAttribute) {
    std::swap(left, right);
    op = Mirrored(op);
  }
  tree_.nodes[left].next = right;
  const NodeId node = Add(op, position, left);
  tree_.nodes[node].is_simple = tree_[left].op == Op::kAttribute && IsConstant(tree_[right].op);
  return node;
}

void Builder::AppendMember(List& list, NodeId member) {
  const Node node = tree_[member];
  if (!IsLiteral(node.op) || !IsOrdered(tree_.ConstantOf(node))) return Append(list, member);
  if (node.op == Op::kLongNumber) {
    if (tree_.exact_members.empty()) tree_.exact_members = tree_.members;
    tree_.exact_members.push_back(tree_.ExactOf(node));
  } else if (!tree_.exact_members.empty()) {
    tree_.exact_members.push_back(tree_.ConstantOf(node));
  }
  const Value value = TakeLastConstant();
  if (tree_[list.last].op != Op::kSet) {
    Append(list, Add(Op::kSet, node.position, tree_.sets.size()));
    tree_.sets.push_back({.begin = static_cast<std::uint32_t>(tree_.members.size())});
  }
  tree_.members.push_back(value);
  ++tree_.sets.back().size;
}

void Builder::SortSets() {
  for (const std::span<Value> members :
       {std::span(tree_.members), std::span(tree_.exact_members)}) {
    if (members.empty()) continue;
    for (const Set& set : tree_.sets) SortSet(members.subspan(set.begin, set.size));
  }
}

Result<NodeId> Builder::Placeholder(std::string_view name, std::uint32_t position) {
  const auto found = std::ranges::lower_bound(bindings_, name, {}, &sheaf::Attribute::name);
  if (found == bindings_.end() || found->name != name) {
    return Invalid("the placeholder {} has no value; give it one in ExpressionValues", Quote(name));
  }
  if (found->value.has_bytes()) bound_bytes_ += found->value.bytes().size();
  if (bound_bytes_ > limits::kExpressionBoundBytes) {
    return Invalid("the placeholders, counted at each use, stand for more than {} bytes",
                   limits::kExpressionBoundBytes);
  }
  return Constant(found->value, position);
}

Status Builder::DecodeBlob(NodeId string) {
  if (!IsString(string)) return Invalid("expected base64 in quotes");
  if (blobs_used_ == tree_.blobs.size()) {
    tree_.blob_capacity += sizeof(std::string) + tree_.blobs.emplace_back().capacity();
  }
  std::string& bytes = tree_.blobs[blobs_used_++];
  Value& constant = tree_.constants[tree_[string].payload];
  tree_.blob_capacity -= bytes.capacity();
  const bool decoded = DecodeBase64(constant.bytes(), bytes);
  tree_.blob_capacity += bytes.capacity();
  if (!decoded) return Invalid("expected padded base64 without line breaks");
  constant = Value::Blob(bytes);
  return {};
}

Status Builder::CompilePattern(NodeId string) {
  if (!IsString(string)) return Invalid("expected a pattern in quotes or in a placeholder");
  if (tree_.patterns.size() == limits::kPatternsPerExpression) {
    return Invalid("an expression may hold {} patterns; join some with '|'",
                   limits::kPatternsPerExpression);
  }
  Node& node = tree_.nodes[string];
  SHEAF_ASSIGN(Pattern pattern, Pattern::Compile(tree_.ConstantOf(node).bytes()));
  node.op = Op::kPattern;
  node.payload = tree_.patterns.size();
  tree_.patterns.push_back(std::move(pattern));
  return {};
}

Result<NodeId> Builder::ConvertToDecimal(NodeId operand, std::uint32_t position) {
  const Node node = tree_[operand];
  if (!IsLiteral(node.op) || !(IsString(operand) || tree_.ConstantOf(node).is_number())) {
    return Add(Op::kDecimal, position, operand);
  }
  const Value value = node.op == Op::kLongNumber ? tree_.ExactOf(node) : tree_.ConstantOf(node);
  SHEAF_ASSIGN(const Decimal decimal,
               value.is_number() ? ToDecimal(value) : Decimal::Parse(value.bytes()));
  TakeLastConstant();
  return Constant(Value::Dec(decimal), position);
}

// An operand that is a constant is a single node, so just after it is built it is the last.
Value Builder::TakeLastConstant() {
  const Node& node = tree_.nodes.back();
  const Value value = tree_.ConstantOf(node);
  if (node.op != Op::kSmallInt) tree_.constants.resize(node.payload);
  tree_.nodes.pop_back();
  return value;
}

bool Builder::IsString(NodeId node) const {
  return IsConstant(tree_[node].op) && tree_.ConstantOf(tree_[node]).type() == Type::kString;
}

}  // namespace sheaf::expr

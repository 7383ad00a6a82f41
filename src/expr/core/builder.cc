#include "expr/core/builder.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "expr/core/compare.h"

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
  if (op != Op::kComplement && IsConstant(tree_[operand].op)) {
    const Value value = tree_.ConstantOf(tree_[operand]);
    if (op == Op::kPlus && IsNumber(value)) return operand;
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
  if (IsConstant(tree_[left].op) && tree_[right].op == Op::kAttribute) {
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
  if (!IsConstant(node.op) || IsNan(tree_.ConstantOf(node))) return Append(list, member);
  const Value value = TakeLastConstant();
  if (tree_[list.last].op != Op::kSet) {
    Append(list, Add(Op::kSet, node.position, tree_.sets.size()));
    tree_.sets.push_back({.begin = static_cast<std::uint32_t>(tree_.members.size())});
  }
  tree_.members.push_back(value);
  ++tree_.sets.back().size;
}

void Builder::SortSets() {
  for (const Set& set : tree_.sets) SortSet(std::span(tree_.members).subspan(set.begin, set.size));
}

Result<NodeId> Builder::Placeholder(std::string_view name, std::uint32_t position) {
  const auto found = std::ranges::lower_bound(bindings_, name, {}, &sheaf::Attribute::name);
  if (found == bindings_.end() || found->name != name) {
    return Invalid("the placeholder {} has no value; give it one in ExpressionValues", Quote(name));
  }
  if (HasBytes(found->value)) bound_bytes_ += found->value.bytes().size();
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

// An operand that is a constant is a single node, so just after it is built it is the last.
Value Builder::TakeLastConstant() {
  const Value value = tree_.ConstantOf(tree_.nodes.back());
  if (tree_.nodes.back().op == Op::kConstant) tree_.constants.pop_back();
  tree_.nodes.pop_back();
  return value;
}

bool Builder::IsString(NodeId node) const {
  return IsConstant(tree_[node].op) && tree_.ConstantOf(tree_[node]).type() == Type::kString;
}

}  // namespace sheaf::expr

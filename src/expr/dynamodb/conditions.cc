#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "expr/dynamodb/terms.h"
#include "model/document.h"

namespace sheaf::dynamodb {
namespace {

using TermKind = Term::Kind;

// Nullopt if it depends on the item.
std::optional<DataType> KnownTypeOf(const Term& term) {
  if (term.kind == TermKind::kValue) return DataTypeOf(term.value);
  if (term.kind == TermKind::kSize) return DataType::kN;
  if (term.kind == TermKind::kListAppend) return DataType::kL;
  return std::nullopt;
}

Status RequireTypes(const Term& term, std::string_view name, bool (*takes)(DataType)) {
  for (const Term& operand : term.operands) {
    const std::optional<DataType> type = KnownTypeOf(operand);
    if (!type || takes(*type)) continue;
    return Invalid(
        "Incorrect operand type for operator or function; operator or function: {}, operand type: "
        "{}",
        name, CodeOf(*type));
  }
  return {};
}

Status RequireDistinct(const Term& term) {
  const Term& first = term.operands[0];
  const Term& second = term.operands[1];
  if (first.kind != TermKind::kPath || second.kind != TermKind::kPath ||
      first.path != second.path) {
    return {};
  }
  return Invalid("The first operand must be distinct from the remaining operands, and both are {}",
                 Quote(first.path.Text()));
}

Status RequirePathFirst(const Term& term, std::string_view name) {
  if (term.operands.front().kind == TermKind::kPath) return {};
  return Invalid("Operator or function requires a document path; operator or function: {}", name);
}

Status CheckBounds(const Term& lower, const Term& upper) {
  if (lower.kind != TermKind::kValue || upper.kind != TermKind::kValue) return {};
  const std::partial_ordering order = OrderOf(lower.value, upper.value);
  if (std::is_lteq(order)) return {};
  return Invalid("The BETWEEN operator requires {}",
                 std::is_gt(order) ? "upper bound to be greater than or equal to lower bound"
                                   : "same data type for lower and upper bounds");
}

Status CheckTypeCode(const Term& code) {
  const bool is_text = code.kind == TermKind::kValue && code.value.type() == Value::Type::kString;
  if (is_text && FindDataType(code.value.bytes())) return {};
  return Invalid(
      "Invalid attribute type name found; give attribute_type one of the strings S, N, B, BOOL, "
      "NULL, L, M, SS, NS and BS");
}

// DynamoDB counts a string's UTF-16 units.
std::int64_t LengthOfText(std::string_view text) {
  std::int64_t units = 0;
  for (const unsigned char byte : text) units += ((byte & 0xC0) != 0x80) + (byte >= 0xF0);
  return units;
}

bool HasBytesOfOneType(const Value& a, const Value& b) {
  return a.type() == b.type() &&
         (a.type() == Value::Type::kString || a.type() == Value::Type::kBlob);
}

bool Contains(const Value& whole, const Value& part) {
  if (HasBytesOfOneType(whole, part)) {
    const std::string_view bytes = whole.bytes();
    const std::string_view run = part.bytes();
    return run.empty() || (run.size() <= bytes.size() &&
                           memmem(bytes.data(), bytes.size(), run.data(), run.size()) != nullptr);
  }
  if (whole.is_set()) return HasMember(whole, part);
  if (whole.type() != Value::Type::kList) return false;
  for (const Value element : ListView(whole)) {
    if (AreEqual(element, part)) return true;
  }
  return false;
}

class ConditionTest {
 public:
  explicit ConditionTest(const AttributesView& item) : item_(item) {}

  bool Holds(const Term& term) {
    const auto holds = [this](const Term& operand) { return Holds(operand); };
    if (term.kind == TermKind::kAnd) return std::ranges::all_of(term.operands, holds);
    if (term.kind == TermKind::kOr) return std::ranges::any_of(term.operands, holds);
    if (term.kind == TermKind::kNot) return !Holds(term.operands.front());
    blobs_.clear();
    const std::optional<Value> subject = ValueOf(term.operands.front());
    if (!subject) return term.kind == TermKind::kNotEqual;
    const auto others = std::span(term.operands).subspan(1);
    if (term.kind == TermKind::kBetween) {
      return Relates(TermKind::kGreaterOrEqual, *subject, others[0]) &&
             Relates(TermKind::kLessOrEqual, *subject, others[1]);
    }
    if (term.kind == TermKind::kIn) {
      return std::ranges::any_of(
          others, [&](const Term& other) { return Relates(TermKind::kEqual, *subject, other); });
    }
    return term.kind == TermKind::kExists || Relates(term.kind, *subject, others[0]);
  }

 private:
  bool Relates(TermKind kind, const Value& subject, const Term& operand) {
    const std::optional<Value> other = ValueOf(operand);
    if (!other) return kind == TermKind::kNotEqual;
    switch (kind) {
      case TermKind::kEqual: return AreEqual(subject, *other);
      case TermKind::kNotEqual: return !AreEqual(subject, *other);
      case TermKind::kLess: return std::is_lt(OrderOf(subject, *other));
      case TermKind::kLessOrEqual: return std::is_lteq(OrderOf(subject, *other));
      case TermKind::kGreater: return std::is_gt(OrderOf(subject, *other));
      case TermKind::kGreaterOrEqual: return std::is_gteq(OrderOf(subject, *other));
      case TermKind::kHasType: return CodeOf(DataTypeOf(subject)) == other->bytes();
      case TermKind::kBeginsWith:
        return HasBytesOfOneType(subject, *other) && subject.bytes().starts_with(other->bytes());
      default: return Contains(subject, *other);
    }
  }

  // The result is canonical.
  std::optional<Value> ValueOf(const Term& operand) {
    if (operand.kind == TermKind::kValue) return Canonical(operand.value, blobs_);
    if (operand.kind == TermKind::kPath) {
      const std::optional<Value> found = operand.path.FindIn(item_, blobs_);
      return found ? std::optional(Canonical(*found, blobs_)) : std::nullopt;
    }
    const std::optional<Value> sized = ValueOf(operand.operands.front());
    if (!sized || !sized->has_bytes()) return std::nullopt;
    if (sized->type() == Value::Type::kString) return Value::Int(LengthOfText(sized->bytes()));
    return Value::Int(sized->is_document() ? std::ssize(EntryTable(*sized))
                                           : std::ssize(sized->bytes()));
  }

  const AttributesView& item_;
  BlobStore blobs_;
};

}  // namespace

Status CheckOperands(const Term& term) {
  using enum DataType;
  switch (term.kind) {
    case TermKind::kSize:
      return RequireTypes(
          term, "size", [](DataType type) { return type != kN && type != kBool && type != kNull; });
    case TermKind::kIfNotExists: return RequirePathFirst(term, "if_not_exists");
    case TermKind::kListAppend:
      return RequireTypes(term, "list_append", [](DataType type) { return type == kL; });
    case TermKind::kPlus:
    case TermKind::kMinus:
      return RequireTypes(term, term.kind == TermKind::kPlus ? "+" : "-",
                          [](DataType type) { return type == kN; });
    case TermKind::kLess:
    case TermKind::kLessOrEqual:
    case TermKind::kGreater:
    case TermKind::kGreaterOrEqual:
      SHEAF_TRY(RequireTypes(term, "a comparison", IsKeyType));
      return RequireDistinct(term);
    case TermKind::kEqual:
    case TermKind::kNotEqual:
    case TermKind::kContains: return RequireDistinct(term);
    case TermKind::kBetween:
      SHEAF_TRY(RequireTypes(term, "BETWEEN", IsKeyType));
      return CheckBounds(term.operands[1], term.operands[2]);
    case TermKind::kIn:
      if (term.operands.size() <= limit::kInOperands + 1) return {};
      return Invalid("The IN operator is provided with too many operands: {}, and the limit is {}",
                     term.operands.size() - 1, limit::kInOperands);
    case TermKind::kExists: return RequirePathFirst(term, "attribute_exists");
    case TermKind::kHasType: return CheckTypeCode(term.operands[1]);
    case TermKind::kBeginsWith:
      return RequireTypes(term, "begins_with",
                          [](DataType type) { return type == kS || type == kB; });
    default: return {};
  }
}

bool Holds(const Term& condition, const AttributesView& item) {
  return condition.is_empty() || ConditionTest(item).Holds(condition);
}

void AddNamesIn(const Term& term, std::vector<std::string_view>& names) {
  if (term.kind == TermKind::kPath) names.push_back(term.path.name.stored);
  for (const Term& operand : term.operands) AddNamesIn(operand, names);
}

void AddConjuncts(const Term& condition, std::vector<const Term*>& conjuncts) {
  if (condition.kind != TermKind::kAnd) return conjuncts.push_back(&condition);
  for (const Term& operand : condition.operands) AddConjuncts(operand, conjuncts);
}

}  // namespace sheaf::dynamodb

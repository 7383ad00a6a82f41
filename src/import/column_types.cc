#include "import/column_types.h"

#include <cstdint>
#include <optional>

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;

// Where four values in five are of one type, the others are likelier mistakes than proof that the
// column is text, and are reported.
FieldType TypeOfMost(const ColumnStats& stats, const LayoutSpec& spec, const Column& column) {
  // However many, "" and "NA" may stand for missing values, so they are reported too.
  const std::int64_t values = stats.values() - stats.count(Trait::kQuotedMarker);
  const auto is_most = [&](std::int64_t count) { return count > 0 && count * 5 >= values * 4; };
  std::int64_t numbers = stats.count(Kind::kLong) + stats.count(Kind::kDouble);
  // Where a flag gives the decimal mark, what has the other is text.
  if (spec.decimal_mark) {
    numbers -= stats.count(spec.decimal_mark == '.' ? Clue::kDecimalComma : Clue::kDecimalPoint);
  }
  if (numbers > 0 && !stats.has(Kind::kIdentifier) &&
      is_most(numbers + stats.count(Kind::kAdorned))) {
    return stats.has(Kind::kDouble) ? TypeOfFractions(stats, spec, column) : FieldType::kLong;
  }
  if (is_most(stats.count(Kind::kDate) + stats.count(Kind::kTime))) {
    return stats.has(Kind::kTime) ? FieldType::kTimestamp : FieldType::kDate;
  }
  return is_most(stats.count(Kind::kBool)) ? FieldType::kBoolean : FieldType::kString;
}

std::optional<FieldType> TypeOfArrays(const ColumnStats& stats) {
  const auto is_every = [&](Kind kind) {
    return stats.has(kind) && stats.count(kind) + stats.count(Kind::kEmptyArray) == stats.values();
  };
  if (is_every(Kind::kLongs)) return FieldType::kLongArray;
  if (is_every(Kind::kDoubles)) return FieldType::kDoubleArray;
  if (stats.count(Kind::kFloats) == stats.values()) return FieldType::kFloatArray;
  return std::nullopt;
}

// JSON gives each value's type, so one that differs from the others is no mistake.
FieldType TypeOfJson(const ColumnStats& stats, const LayoutSpec& spec, const Column& column) {
  const auto is_every = [&](auto fact) { return stats.count(fact) == stats.values(); };
  if (is_every(Trait::kStoredDate) && spec.is_declared && !spec.states_types) {
    return FieldType::kDate;
  }
  if (is_every(Kind::kText)) return FieldType::kString;
  if (is_every(Kind::kBool)) return FieldType::kBoolean;
  if (is_every(Kind::kTime)) return FieldType::kTimestamp;
  const std::int64_t wholes = stats.count(Kind::kLong) + stats.count(Kind::kIdentifier);
  if (wholes + stats.count(Kind::kDouble) < stats.values()) return FieldType::kJson;
  if (wholes == stats.values() && !stats.has(Trait::kMarkedDecimal)) {
    return stats.has(Kind::kIdentifier) ? FieldType::kString : FieldType::kLong;
  }
  const FieldType type = TypeOfFractions(stats, spec, column);
  const bool keeps_digits = type == FieldType::kDecimal || column.may_round ||
                            (!stats.has(Trait::kPastDouble) && !stats.has(Trait::kMarkedDecimal));
  return keeps_digits ? type : FieldType::kJson;
}

}  // namespace

FieldType TypeOfCells(const ColumnStats& stats, const LayoutSpec& spec, const Column& column) {
  if (stats.values() == 0) {
    if (spec.states_types && !spec.has_v3io_types && stats.has(Trait::kNull)) {
      return column.is_in_paths ? FieldType::kString : FieldType::kJson;
    }
    const std::int64_t nulls = spec.quotes_all_text ? stats.count(Trait::kNullWord) : 0;
    const bool has_text = stats.count(Kind::kMarker) > nulls;
    return has_text || column.is_in_paths ? FieldType::kString : FieldType::kNull;
  }
  if (spec.has_v3io_types) return TypeOfMost(stats, spec, column);
  if (stats.count(Kind::kBlob) == stats.values()) return FieldType::kBinary;
  if (const auto type = TypeOfArrays(stats); type && !column.is_in_paths) return *type;
  if (spec.is_json()) {
    const FieldType type = TypeOfJson(stats, spec, column);
    if (type != FieldType::kJson || !column.is_in_paths) return type;
  }
  return TypeOfMost(stats, spec, column);
}

FieldType TypeOfFractions(const ColumnStats& stats, const LayoutSpec& spec, const Column& column) {
  const bool needs_decimal = stats.has(Trait::kPastDouble) || stats.has(Trait::kMarkedDecimal);
  const bool may_be_decimal =
      !spec.has_v3io_types && !column.may_round && !stats.has(Trait::kPastDecimal);
  return needs_decimal && may_be_decimal ? FieldType::kDecimal : FieldType::kDouble;
}

bool IsV3ioType(FieldType type) {
  return type <= FieldType::kTimestamp || type == FieldType::kDate;
}

}  // namespace sheaf::importing

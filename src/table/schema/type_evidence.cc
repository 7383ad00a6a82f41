#include "table/schema/type_evidence.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "model/array.h"
#include "model/numbers.h"
#include "table/columns/conversion.h"
#include "table/columns/dates.h"

namespace sheaf::table {
namespace {

constexpr std::uint32_t BitsOf(auto... types) { return (... | (1U << static_cast<int>(types))); }

FieldType OwnTypeOf(const Value& value) {
  const std::optional<ArrayView> array = ArrayView::Of(value);
  if (!array || value.type() != Value::Type::kBlob) return FieldTypeOf(value.type());
  return array->element_type() == ElementType::kInt ? FieldType::kLongArray
                                                    : FieldType::kDoubleArray;
}

}  // namespace

void TypeEvidence::Observe(const Value& value) {
  if (value.is_null()) return;
  const FieldType type = OwnTypeOf(value);
  seen_ |= BitsOf(type);
  if (type == FieldType::kString) fits_dates_ = fits_dates_ && ParseDate(value.bytes());
  if (fits_doubles_ && (type == FieldType::kLong || type == FieldType::kLongArray)) {
    std::string bytes;
    fits_doubles_ =
        ConvertCell(value, IsArray(type) ? FieldType::kDoubleArray : FieldType::kDouble, bytes)
            .has_value();
  }
  if (fits_decimals_ && (type == FieldType::kDouble || type == FieldType::kDecimal)) {
    const Result<Decimal> decimal = ToDecimal(value);
    fits_decimals_ = decimal.has_value();
    if (decimal) scale_ = std::max(scale_, decimal->scale());
  }
}

FieldType TypeEvidence::Type() const {
  using enum FieldType;
  const auto saw_only = [&](auto... types) { return (seen_ & ~BitsOf(types...)) == 0; };
  if (seen_ == 0) return kJson;
  if (std::has_single_bit(seen_)) return static_cast<FieldType>(std::countr_zero(seen_));
  if (saw_only(kLong, kDouble) && fits_doubles_) return kDouble;
  if (saw_only(kLong, kDouble, kDecimal) && fits_decimals_) return kDecimal;
  if (saw_only(kLongArray, kDoubleArray, kFloatArray) && fits_doubles_) return kDoubleArray;
  return saw_only(kLongArray, kDoubleArray, kBinary) ? kBinary : kJson;
}

Field TypeEvidence::Conclude(std::string name, bool was_date) const {
  Field field{std::move(name), Type()};
  if (field.type == FieldType::kString && was_date && fits_dates_) field.type = FieldType::kDate;
  if (field.type == FieldType::kDecimal) field.scale = std::min(scale_, kLargestScale);
  return field;
}

}  // namespace sheaf::table

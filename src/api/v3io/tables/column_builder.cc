#include "api/v3io/tables/column_builder.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/array.h"
#include "model/document.h"
#include "model/plain_json.h"
#include "table/columns/conversion.h"
#include "table/columns/dates.h"

namespace sheaf::v3io {
namespace {

// Each null in a list of wide structs takes a cell for every member.
constexpr std::size_t kLargestBlockRow = 4 * limits::kItemBytes;

template <std::int64_t kUnitsPerSecond>
std::optional<std::int64_t> UnitsOf(Timestamp time) {
  const __int128 units =
      __int128{time.seconds} * kUnitsPerSecond + time.nanos / (1'000'000'000 / kUnitsPerSecond);
  if (units < INT64_MIN || units > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(units);
}

template <typename T>
void AppendEach(std::string& out, std::span<const std::int64_t> numbers, std::size_t unit = 1) {
  out.resize(out.size() + numbers.size() * sizeof(T));
  char* next = out.data() + out.size() - numbers.size() * sizeof(T);
  const int shift = std::countr_zero(unit);
  for (const std::int64_t number : numbers) {
    StoreLittle(std::exchange(next, next + sizeof(T)), static_cast<T>(number >> shift));
  }
}

Status AppendDecimal(const Decimal& decimal, std::optional<int> scale, std::string& out) {
  if (!scale) {
    out.append(decimal.ToText());
  } else if (const std::optional<__int128_t> units = decimal.ToScaled(*scale)) {
    AppendLittle(out, *units);
  } else {
    return Invalid("{}, which does not fit {} digits with a scale of {},", decimal.ToText(),
                   limits::kDecimalDigits, *scale);
  }
  return {};
}

Failure OtherShape(const Value& value, std::string_view wanted) {
  return Invalid("a value of type {} where the shape has a {},", TypeName(value.type()), wanted);
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Shape& shape)
    : shape_(&shape),
      type_(shape.field.type),
      layout_(LayoutOf(shape)),
      parts_(shape.parts.begin(), shape.parts.end()) {}

std::int64_t ColumnBuilder::End() const {
  return shape_->counts_parts() ? std::ssize(parts_.front().nulls_) : std::ssize(bytes_);
}

void ColumnBuilder::AddNull(std::size_t& bytes) {
  nulls_.push_back(1);
  numbers_.push_back(layout_.has_offsets ? End() : 0);
  if (layout_.width > sizeof(std::int64_t)) {
    bytes_.append(layout_.width, '\0');
    bytes += layout_.width;
  }
  if (shape_->kind != Shape::Kind::kStruct) return;
  for (ColumnBuilder& part : parts_) part.AddNull(bytes += kCellBytes);
}

Status ColumnBuilder::AddOther(const Value& value, std::size_t& bytes) {
  const std::size_t before = bytes_.size();
  std::int64_t number = 0;
  switch (shape_->kind) {
    case Shape::Kind::kValues:
    case Shape::Kind::kNanoseconds: SHEAF_TRY(Encode(value, number)); break;
    case Shape::Kind::kList: SHEAF_TRY(AddElements(value, bytes)); break;
    case Shape::Kind::kMap: SHEAF_TRY(AddEntries(value, bytes)); break;
    case Shape::Kind::kStruct: SHEAF_TRY(AddMembers(value, bytes)); break;
  }
  bytes += bytes_.size() - before;
  numbers_.push_back(layout_.has_offsets ? End() : number);
  return {};
}

// Sets `number` or appends to the bytes, as the layout has it.
inline Status ColumnBuilder::Encode(const Value& value, std::int64_t& number) {
  switch (type_) {
    case FieldType::kBoolean: number = value.as_bool() ? 1 : 0; break;
    case FieldType::kDate: number = table::ParseDate(value.bytes()).value_or(0); break;
    case FieldType::kTimestamp: {
      const bool has_nanos = shape_->kind == Shape::Kind::kNanoseconds;
      const std::optional<std::int64_t> units =
          has_nanos ? UnitsOf<1'000'000'000>(value.as_time()) : UnitsOf<1'000'000>(value.as_time());
      if (!units) {
        return Invalid("a time {}", has_nanos ? "outside the years 1678 to 2261 of nanoseconds"
                                              : "over 290,000 years away");
      }
      number = *units;
      break;
    }
    case FieldType::kDecimal: return AppendDecimal(value.as_decimal(), shape_->field.scale, bytes_);
    case FieldType::kString:
    case FieldType::kBinary: bytes_.append(value.bytes()); break;
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray:
      if (const auto array = ArrayView::Of(value)) bytes_.append(array->elements());
      break;
    case FieldType::kJson: AppendPlainJson(bytes_, value, Marks::kNone); break;
    case FieldType::kLong:  // Add takes these two.
    case FieldType::kDouble:
    case FieldType::kNull: break;
  }
  return {};
}

Status ColumnBuilder::AddPart(const Value& value, std::size_t& bytes) {
  bytes += kCellBytes;
  if (bytes > kLargestBlockRow) {
    return Invalid("values that take over {} bytes in this shape", kLargestBlockRow);
  }
  if (value.is_null()) {
    AddNull(bytes);
    return {};
  }
  const std::optional<Value> converted = table::ConvertCell(value, type_, converted_);
  if (converted) return Add(*converted, bytes);
  return Invalid("{} where the shape has the type {},", table::DescribeMisfit(value, type_),
                 NameOf(type_));
}

Status ColumnBuilder::AddElements(const Value& value, std::size_t& bytes) {
  const auto add_all = [&](const auto& elements) -> Status {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      SHEAF_TRY(parts_.front().AddPart(elements[i], bytes));
    }
    return {};
  };
  if (value.type() == Value::Type::kList || value.is_set()) return add_all(ListView(value));
  if (const std::optional<ArrayView> array = ArrayView::Of(value)) return add_all(*array);
  return OtherShape(value, "list");
}

Status ColumnBuilder::AddEntries(const Value& value, std::size_t& bytes) {
  if (value.type() != Value::Type::kMap) return OtherShape(value, "map");
  for (const auto [key, entry] : MapView(value)) {
    SHEAF_TRY(parts_.front().AddPart(Value::String(key), bytes));
    SHEAF_TRY(parts_.back().AddPart(entry, bytes));
  }
  return {};
}

Status ColumnBuilder::AddMembers(const Value& value, std::size_t& bytes) {
  if (value.type() != Value::Type::kMap) return OtherShape(value, "struct");
  const MapView map(value);
  std::size_t found = 0;
  for (ColumnBuilder& part : parts_) {
    const std::optional<Value> member = map.Find(part.shape_->field.name);
    found += member ? 1 : 0;
    SHEAF_TRY(part.AddPart(member.value_or(Value::Null()), bytes));
  }
  if (found == map.size()) return {};
  const auto name_of = [](const Shape& part) -> std::string_view { return part.field.name; };
  for (const auto [key, entry] : map) {
    if (entry.is_null() || std::ranges::count(shape_->parts, key, name_of) != 0) continue;
    return Invalid("the key {}, which the struct lacks,", Quote(key));
  }
  return {};
}

void ColumnBuilder::MoveTo(std::string& out, bool is_aligned) {
  const auto end_buffer = [&] { out.append(is_aligned ? PaddingAfter(out.size()) : 0, '\0'); };
  out.append(nulls_.data(), nulls_.size());
  end_buffer();
  const auto [has_offsets, width] = layout_;
  if (has_offsets) {
    AppendLittle(out, std::uint32_t{0});
    AppendEach<std::uint32_t>(out, numbers_, std::max<std::size_t>(width, 1));
  } else if (width == sizeof(std::int8_t)) {
    AppendEach<std::int8_t>(out, numbers_);
  } else if (width == sizeof(std::int32_t)) {
    AppendEach<std::int32_t>(out, numbers_);
  } else if (width == sizeof(std::int64_t)) {
    out.append(reinterpret_cast<const char*>(numbers_.data()), numbers_.size() * width);
  }
  end_buffer();
  out.append(bytes_);
  end_buffer();
  nulls_.clear();
  numbers_.clear();
  bytes_.clear();
  for (ColumnBuilder& part : parts_) part.MoveTo(out, is_aligned);
}

}  // namespace sheaf::v3io

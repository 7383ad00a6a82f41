#include "cli/output/export_check.h"

#include <bit>
#include <cstddef>

#include "base/text.h"
#include "import/json_cells.h"
#include "model/array.h"
#include "model/document.h"
#include "terminal/suggest.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

// What an import goes by in giving a column its type.
namespace shape {
constexpr std::uint32_t kLong = 1U << 0;
constexpr std::uint32_t kDouble = 1U << 1;
constexpr std::uint32_t kString = 1U << 2;
constexpr std::uint32_t kBoolean = 1U << 3;
constexpr std::uint32_t kTimestamp = 1U << 4;
constexpr std::uint32_t kNull = 1U << 5;
constexpr std::uint32_t kBlob = 1U << 6;
constexpr std::uint32_t kLongs = 1U << 7;
constexpr std::uint32_t kNoLongs = 1U << 8;
constexpr std::uint32_t kDoubles = 1U << 9;
constexpr std::uint32_t kListLikeArray = 1U << 10;
constexpr std::uint32_t kDocument = 1U << 11;
// A decimal, a set or floats, or a document that holds one of those or an array.
constexpr std::uint32_t kUnmarked = 1U << 12;

constexpr std::uint32_t kArrays = kLongs | kNoLongs | kDoubles;
}  // namespace shape

std::uint32_t ShapeOf(const Value& value);

std::uint32_t ShapeOfDocument(const Value& document) {
  std::uint32_t inner = 0;
  if (document.type() == Value::Type::kMap) {
    for (const Attribute entry : MapView(document)) inner |= ShapeOf(entry.value);
  } else {
    for (const Value element : ListView(document)) inner |= ShapeOf(element);
  }
  if ((inner & (shape::kUnmarked | shape::kArrays)) != 0) return shape::kUnmarked;
  const bool is_like_array =
      importing::KindOfNested(document) != importing::Reading::Kind::kDocument;
  return is_like_array ? shape::kListLikeArray : shape::kDocument;
}

std::uint32_t ShapeOfBlob(const Value& blob) {
  const std::optional<ArrayView> array = ArrayView::Of(blob);
  if (!array) return shape::kBlob;
  if (array->element_type() == ElementType::kDouble) return shape::kDoubles;
  return array->size() == 0 ? shape::kNoLongs : shape::kLongs;
}

std::uint32_t ShapeOf(const Value& value) {
  switch (value.type()) {
    case Value::Type::kInt: return shape::kLong;
    case Value::Type::kDouble: return shape::kDouble;
    case Value::Type::kString: return shape::kString;
    case Value::Type::kBool: return shape::kBoolean;
    case Value::Type::kTimestamp: return shape::kTimestamp;
    case Value::Type::kNull: return shape::kNull;
    case Value::Type::kBlob: return ShapeOfBlob(value);
    case Value::Type::kList:
    case Value::Type::kMap: return ShapeOfDocument(value);
    case Value::Type::kDecimal:
    case Value::Type::kStringSet:
    case Value::Type::kNumberSet:
    case Value::Type::kBinarySet:
    case Value::Type::kFloats: break;
  }
  return shape::kUnmarked;
}

// The shapes that an import into a column of this type leaves as they are, or equal.
std::uint32_t ShapesOf(FieldType type) {
  switch (type) {
    case FieldType::kLong:
    case FieldType::kDecimal: return shape::kLong;
    case FieldType::kDouble: return shape::kLong | shape::kDouble;
    case FieldType::kString:
    case FieldType::kDate: return shape::kString;
    case FieldType::kBoolean: return shape::kBoolean;
    case FieldType::kTimestamp: return shape::kTimestamp;
    case FieldType::kBinary: return shape::kBlob | shape::kArrays;
    case FieldType::kLongArray: return shape::kLongs | shape::kNoLongs;
    case FieldType::kDoubleArray: return shape::kDoubles;
    case FieldType::kFloatArray: return 0;
    case FieldType::kJson: return ~shape::kArrays;
    case FieldType::kNull: break;
  }
  return ~0U;
}

}  // namespace

void ExportCheck::Add(std::span<const std::optional<Value>> cells,
                      std::span<const Attribute> others) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i]) shapes_[i] |= ShapeOf(*cells[i]);
  }
  for (const auto& [name, value] : others) {
    auto column = other_shapes_.find(name);
    if (column == other_shapes_.end()) column = other_shapes_.emplace(name, 0).first;
    column->second |= ShapeOf(value);
  }
}

bool ExportCheck::IsCarried(const std::string& column, std::uint32_t shapes) const {
  const auto has = [&](std::uint32_t any) { return (shapes & any) != 0; };
  const bool is_csv = format_ == Format::kCsv;
  if (has(shape::kUnmarked)) return false;
  if (is_csv && has(shape::kNull | shape::kListLikeArray | shape::kDocument)) return false;
  // Without a schema, an import takes each value by itself.
  if (!schema_) return !has(shape::kListLikeArray);

  const Field* const field = schema_->Find(column);
  if (field != nullptr && has(~ShapesOf(field->type))) return false;
  // There CSV spells some strings as JSON, which only a column of that type reads back.
  if (is_csv && has(shape::kString) && field != nullptr && field->type == FieldType::kJson) {
    return false;
  }
  if (has(shape::kArrays)) {
    return (shapes & ~shape::kNoLongs) == shape::kLongs || shapes == shape::kDoubles;
  }
  if (has(shape::kNull)) return has(shape::kDocument);
  if (shapes == (shape::kLong | shape::kDouble)) {
    return field != nullptr && field->type == FieldType::kDouble;
  }
  return is_csv ? std::popcount(shapes) <= 1 : shapes != shape::kListLikeArray;
}

void ExportCheck::Report() const {
  if (terminal::OutputIsTerminal()) return;
  std::vector<std::string> names;
  const auto check = [&](const std::string& column, std::uint32_t shapes) {
    if (!IsCarried(column, shapes)) names.push_back(Quote(column));
  };
  for (std::size_t i = 0; i < columns_.size(); ++i) check(columns_[i], shapes_[i]);
  for (const auto& [column, shapes] : other_shapes_) check(column, shapes);
  if (names.empty()) return;
  terminal::PrintNotice(fmt::format(
      "{} does not carry the types of the values in {}; for a copy that imports back the same, "
      "use --format typed",
      format_ == Format::kCsv ? "CSV" : "plain JSON", terminal::Joined(names, ", ")));
}

}  // namespace sheaf::cli

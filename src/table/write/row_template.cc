#include "table/write/row_template.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::table {
namespace {

constexpr std::string_view kNameCharacters =
    "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

Value NullAs(FieldType type, bool is_zero) {
  // Values of different types fail every comparison, and only a json column could hold this one.
  if (!is_zero) return type == FieldType::kFloatArray ? Value::Blob("") : Value::Floats("");
  switch (type) {
    case FieldType::kLong: return Value::Int(0);
    case FieldType::kDouble: return Value::Double(0);
    case FieldType::kBoolean: return Value::Bool(false);
    case FieldType::kTimestamp: return Value::Time({});
    case FieldType::kString:
    case FieldType::kDate:
    case FieldType::kDecimal:
    case FieldType::kBinary:
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray:
    case FieldType::kJson:
    case FieldType::kNull: break;
  }
  return Value::String("");
}

}  // namespace

Status RowTemplate::AddColumn(std::string_view column, const WriteSpec& spec) {
  if (std::ranges::binary_search(spec.values, column, {}, &Attribute::name)) {
    return Invalid("{} names both a column and a bound value; rename the value", Quote(column));
  }
  if (std::ranges::count(placeholders_, column, &Placeholder::name) != 0) return {};
  const auto field = std::ranges::find(spec.columns, column, &Field::name);
  if (field == spec.columns.end() ||
      column.find_first_not_of(kNameCharacters) != std::string_view::npos) {
    return Invalid(
        "braces hold {}; put in them a column whose name has only letters, digits and '_'",
        Quote(column));
  }
  placeholders_.push_back({field->name, static_cast<std::size_t>(field - spec.columns.begin()),
                           NullAs(field->type, spec.nulls_are_zeros)});
  return {};
}

void RowTemplate::AddValue(std::string_view name, const WriteSpec& spec) {
  const auto bound = std::ranges::lower_bound(spec.values, name, {}, &Attribute::name);
  if (bound == spec.values.end() || bound->name != name) return;
  if (std::ranges::count(placeholders_, name, &Placeholder::name) != 0) return;
  placeholders_.push_back({bound->name, kNoColumn, bound->value});
}

Result<RowTemplate> RowTemplate::Parse(std::string_view text, const WriteSpec& spec) {
  RowTemplate result;
  if (Trim(text).empty()) return result;
  if (text.size() > limits::kRowTemplateBytes) {
    return Fail(Code::kTooLarge, "it has {} bytes and the limit is {}", text.size(),
                limits::kRowTemplateBytes);
  }
  result.text_ = text;
  for (std::size_t at = 0; (at = text.find_first_of("'\"`{:", at)) != std::string_view::npos;) {
    if (text[at] == ':') {
      const std::string_view rest = text.substr(++at);
      result.AddValue(rest.substr(0, rest.find_first_not_of(kNameCharacters)), spec);
      continue;
    }
    const std::size_t end = text.find(text[at] == '{' ? '}' : text[at], at + 1);
    if (end == std::string_view::npos) break;  // The expression's parser says what is wrong.
    if (text[at] == '{') {
      SHEAF_TRY(result.AddColumn(text.substr(at + 1, end - at - 1), spec));
      if (at > 0 && text[at - 1] == '$') result.text_[at - 1] = ' ';
      result.text_[at] = ':';
      result.text_[end] = ' ';
    }
    at = end + 1;
  }
  std::ranges::sort(result.placeholders_, {}, &Placeholder::name);
  return result;
}

void RowTemplate::Bind(std::span<const Cell> row, std::vector<Attribute>& bindings) const {
  bindings.clear();
  for (const auto& [name, column, otherwise] : placeholders_) {
    bindings.push_back({name, column == kNoColumn ? otherwise : row[column].value_or(otherwise)});
  }
}

}  // namespace sheaf::table

#include "api/dynamodb/tables/keys.h"

#include <algorithm>

#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "model/numbers.h"

namespace sheaf::dynamodb {
namespace {

template <typename Attributes>
auto* FindAttribute(Attributes attributes, std::string_view name) {
  const auto found = std::ranges::lower_bound(attributes, name, {}, &Attribute::name);
  return found != attributes.end() && found->name == name ? &*found : nullptr;
}

// Unlike DataTypeOf, it never takes a key's bytes for an array.
DataType KeyTypeOf(const Value& value) {
  return value.type() == Value::Type::kBlob ? DataType::kB : DataTypeOf(value);
}

std::optional<Value> TimeOf(const Value& number) {
  const Result<Decimal> seconds = ToDecimal(number);
  const std::optional<__int128_t> nanos = seconds ? seconds->ToScaled(9) : std::nullopt;
  if (!nanos) return std::nullopt;
  const auto fraction = (*nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
  const __int128_t whole = (*nanos - fraction) / kNanosPerSecond;
  if (whole < INT64_MIN || whole > INT64_MAX) return std::nullopt;
  return Value::Time({static_cast<std::int64_t>(whole), static_cast<std::int32_t>(fraction)});
}

FieldType TypeOfColumn(const store::TableDef& table, std::string_view name) {
  const store::KeyRule& rule = table.key_rule();
  if (name == rule.key.name) return rule.key.type;
  if (name == rule.sorting_key.name) return rule.sorting_key.type;
  if (table.properties == nullptr) return FieldType::kNull;
  const std::vector<store::KeyColumn>& columns = table.properties->index_columns;
  const auto found = std::ranges::find(columns, name, &store::KeyColumn::name);
  return found != columns.end() ? found->type : FieldType::kNull;
}

}  // namespace

std::optional<DataType> DataTypeOf(FieldType type) {
  if (type == FieldType::kString || type == FieldType::kDate) return DataType::kS;
  if (type == FieldType::kBinary) return DataType::kB;
  if (IsNumber(type) || type == FieldType::kTimestamp) return DataType::kN;
  return std::nullopt;
}

FieldType FieldTypeFor(DataType type) {
  if (type == DataType::kN) return FieldType::kDecimal;
  return type == DataType::kS ? FieldType::kString : FieldType::kBinary;
}

Failure KeyMismatch() { return Invalid("The provided key element does not match the schema"); }

bool KeyAttribute::Takes(const Value& value) const {
  const DataType given = KeyTypeOf(value);
  return IsKeyType(given) && DataTypeOf(type).value_or(given) == given;
}

Status KeyAttribute::CheckSize(const Value& value) const {
  const std::size_t most = is_partition_key ? limits::kKeyBytes : limits::kSortingKeyBytes;
  if (!value.has_bytes() || (!value.bytes().empty() && value.bytes().size() <= most)) return {};
  if (value.bytes().empty()) {
    return Invalid(
        "One or more parameter values are not valid. The AttributeValue for a key attribute cannot "
        "contain an empty {} value. Key: {}",
        value.type() == Value::Type::kString ? "string" : "binary", GivenName(name));
  }
  return Invalid(
      "One or more parameter values were invalid: the size of the key {} is {} bytes, and has "
      "exceeded the maximum size limit of {}",
      Quote(GivenName(name)), value.bytes().size(), most);
}

Result<Value> KeyAttribute::Bound(const Value& value) const {
  SHEAF_TRY(CheckSize(value));
  if (value.has_bytes()) return value;
  BlobStore unused;
  const Value number = Canonical(value, unused);
  if (type != FieldType::kTimestamp) return number;
  if (const std::optional<Value> time = TimeOf(number)) return *time;
  return Invalid("the key {} is a timestamp; give it in seconds, with up to 9 decimals",
                 Quote(GivenName(name)));
}

Result<Value> KeyAttribute::Stored(const Value& value) const {
  SHEAF_ASSIGN(const Value bound, Bound(value));
  if (bound.has_bytes() || type == FieldType::kNull) return bound;
  if (const std::optional<Value> stored = store::AsKeyType(bound, type)) return *stored;
  return store::AsValueOf({GivenName(name), type}, bound);
}

bool KeyAttribute::Admits(const Value& value) const {
  // Times and numbers lie apart in an index.
  const bool is_time = value.type() == Value::Type::kTimestamp;
  return Takes(value) && is_time == (type == FieldType::kTimestamp) &&
         (!value.has_bytes() || !value.bytes().empty());
}

KeySchema::KeySchema(const store::TableDef& table, const store::IndexDef* index)
    : rule_(&table.key_rule()), index_(index) {
  if (!is_global()) attributes_.push_back({rule_->key.name, rule_->key.type});
  if (index == nullptr) {
    const store::KeyColumn& sorting = rule_->sorting_key;
    if (sorting.exists()) attributes_.push_back({sorting.name, sorting.type, false});
    return;
  }
  for (const std::string& name : index->key)
    attributes_.push_back({name, TypeOfColumn(table, name)});
  for (const std::string& name : index->sorting_key) {
    attributes_.push_back({name, TypeOfColumn(table, name), false});
  }
}

const KeyAttribute* KeySchema::Find(std::string_view name) const {
  const auto* const found = std::ranges::find(attributes_, name, &KeyAttribute::name);
  return found != attributes_.end() ? found : nullptr;
}

bool KeySchema::Holds(const AttributesView& item) const {
  return index_ == nullptr || std::ranges::all_of(attributes_, [&](const KeyAttribute& key) {
           const std::optional<Value> value = item.Find(key.name);
           return value && key.Admits(*value);
         });
}

bool KeySchema::Identifies(std::string_view name) const {
  return name == rule_->key.name || name == rule_->sorting_key.name || Find(name) != nullptr;
}

bool KeySchema::Projects(std::string_view name) const {
  return ProjectsAll() || Identifies(name) || index_->Mentions(name);
}

Status MatchKey(const KeySchema& table, std::span<const Attribute> attributes, bool is_item) {
  if (!is_item && attributes.size() != table.attributes().size()) return KeyMismatch();
  for (const KeyAttribute& key : table.attributes()) {
    const Attribute* const given = FindAttribute(attributes, key.name);
    if (given != nullptr && key.Takes(given->value)) continue;
    if (!is_item) return KeyMismatch();
    if (given == nullptr) {
      return Invalid("One or more parameter values were invalid: Missing the key {} in the item",
                     GivenName(key.name));
    }
    return Invalid(
        "One or more parameter values were invalid: Type mismatch for key {} expected: {} actual: "
        "{}",
        GivenName(key.name), CodeOf(*DataTypeOf(key.type)), CodeOf(DataTypeOf(given->value)));
  }
  return {};
}

Result<PrimaryKey> TakeKey(const KeySchema& table, std::span<Attribute> attributes) {
  PrimaryKey primary;
  for (const KeyAttribute& key : table.attributes()) {
    Value& value = FindAttribute(attributes, key.name)->value;
    SHEAF_ASSIGN(value, key.Stored(value));
    primary.values[primary.size++] = value;
  }
  return primary;
}

Result<PrimaryKey> KeyFrom(const KeySchema& table, std::span<Attribute> attributes) {
  SHEAF_TRY(MatchKey(table, attributes, /*is_item=*/false));
  return TakeKey(table, attributes);
}

Status FitToIndexes(const store::TableDef& table, std::span<Attribute> item,
                    const AttributesView& old) {
  for (const store::IndexDef& index : table.all_indexes()) {
    if (!index.is_kept()) continue;
    const KeySchema schema(table, &index);
    for (const KeyAttribute& key : schema.attributes()) {
      Attribute* const given = FindAttribute(item, key.name);
      if (given == nullptr || !DataTypeOf(key.type) || old.Find(key.name) == given->value) continue;
      if (!key.Takes(given->value)) {
        return Invalid(
            "One or more parameter values were invalid: Type mismatch for Index Key {} Expected: "
            "{} "
            "Actual: {} IndexName: {}",
            GivenName(key.name), CodeOf(*DataTypeOf(key.type)), CodeOf(DataTypeOf(given->value)),
            index.name);
      }
      const Result<Value> bound = key.Bound(given->value);
      if (!bound) return Invalid("{}, IndexName: {}", bound.error().detail, index.name);
      if (!key.Admits(given->value)) given->value = *bound;
    }
  }
  return {};
}

}  // namespace sheaf::dynamodb

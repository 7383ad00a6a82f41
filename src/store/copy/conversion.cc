#include "store/copy/conversion.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::store {
namespace {

std::optional<Value> CellOf(const ItemView& item, std::string_view column) {
  const std::optional<Value> value = item.attributes.Find(column);
  return value && !value->is_null() ? value : std::nullopt;
}

bool HoldsValuesOf(FieldType column, FieldType stored) {
  return column == stored || column == FieldType::kJson || stored == FieldType::kNull ||
         (stored == FieldType::kLong && IsNumber(column)) ||
         (stored == FieldType::kDate && column == FieldType::kString);
}

}  // namespace

Result<Schema> ConvertedSchema(const Schema* source, const Schema& declared, const KeyRule& rule) {
  Schema schema = declared;
  if (source != nullptr) schema.fields = source->fields;
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < schema.fields.size(); ++i) places[schema.fields[i].name] = i;
  for (const Field& field : declared.fields) {
    const auto place = places.find(field.name);
    if (place == places.end()) {
      schema.fields.push_back(field);
      continue;
    }
    Field& old = schema.fields[place->second];
    if (rule.schema->Find(field.name) == nullptr && !HoldsValuesOf(field.type, old.type)) {
      return Invalid(
          "the column {} is of type {}, and the declared table has it as {}; only keys are "
          "converted, so give it the same type there",
          Quote(field.name), NameOf(old.type), NameOf(field.type));
    }
    const std::optional<int> scale = old.type == field.type ? old.scale : std::nullopt;
    old = field;
    old.scale = std::max(field.scale, scale);
  }
  return schema;
}

Result<KeyConverter::Converted> KeyConverter::Convert(Session& session, const Table& source,
                                                      std::string_view below, ItemView item) {
  Result<Converted> converted = IsRow(item)
                                    ? ConvertRow(session, source.definition.key_rule(), below, item)
                                    : ConvertFile(session, below, item);
  if (converted || converted.error().code != Code::kInvalidArgument) return converted;
  return Within(Quote(fmt::format("{}/{}", source.path.text(), item.name)),
                std::move(converted.error()));
}

Result<KeyConverter::Converted> KeyConverter::ConvertRow(Session& session, const KeyRule& old,
                                                         std::string_view below, ItemView& item) {
  const KeyRule& rule = root_.table.definition.key_rule();
  source_keys_.Complete(old, item);
  if (!old.is_declared()) SHEAF_TRY(AddUntypedPartitions(below, item));

  std::string partition;
  for (const KeyColumn& column : rule.partition_by) {
    std::optional<Value> value = CellOf(item, column.name);
    if (value) {
      SHEAF_ASSIGN(value, AsValueOf(column, *value));
    }
    if (!partition.empty()) partition.push_back('/');
    AppendPartitionName(partition, KeyLayout::kDeclared, column.name, value);
  }
  Converted converted;
  SHEAF_ASSIGN(converted.place, OpenPartition(session, partition));
  const Table& table = converted.place->table;

  std::vector<Value> keys;
  const KeyColumn* missing = nullptr;
  for (const KeyColumn* column : {&rule.sorting_key, &rule.key}) {
    if (!column->exists()) continue;
    const std::optional<Value> value = CellOf(item, column->name);
    if (value) keys.insert(keys.begin(), *value);
    if (!value) missing = column;
  }
  // A table without a schema may have its keys in its names alone.
  const bool goes_by_name = missing != nullptr && !old.key.exists();
  if (missing == nullptr || goes_by_name) {
    SHEAF_TRY(table.codec().Locate(goes_by_name ? ItemRef(item.name) : ItemRef(keys), key_, name_));
  }
  if (missing != nullptr && (!goes_by_name || !name_.has_keys)) {
    return Invalid("it has no {} of type {}, which is a key of {}; give it one, or delete it",
                   Quote(missing->name), NameOf(missing->type), Quote(root_.path.view().text()));
  }
  SHEAF_ASSIGN(const std::string_view attributes,
               target_keys_.Conform(table.definition.key_rule(), name_, item.attributes.encoded(),
                                    nullptr, KeyAttributes::Conflict::kRefuse));
  converted.position = Position::OfRow(key_.bytes());
  EncodeRecord(item.header, attributes, converted.record);
  return converted;
}

Result<KeyConverter::Converted> KeyConverter::ConvertFile(Session& session, std::string_view below,
                                                          const ItemView& item) {
  Converted converted;
  SHEAF_ASSIGN(converted.place, OpenPartition(session, below));
  SHEAF_TRY(converted.place->table.codec().Locate(item.name, key_, name_));
  if (name_.text != item.name) {
    return Invalid("the declared table would read this file's name as the key {}; rename it",
                   Quote(name_.text));
  }
  converted.position = Position::OfRow(key_.bytes());
  EncodeRecord(item.header, item.attributes.encoded(), converted.record);
  return converted;
}

// Without a type in the schema, a partition gives its rows nothing, and its value would be lost.
Status KeyConverter::AddUntypedPartitions(std::string_view below, ItemView& item) {
  std::vector<Attribute> added;
  while (!below.empty()) {
    std::string_view text = TakeUntil(below, '/');
    const std::string_view column = TakeUntil(text, '=');
    if (text == "null" || item.attributes.Find(column)) continue;
    SHEAF_TRY(CheckWritableAttribute(column));
    added.push_back({column, Value::String(text)});
  }
  if (added.empty()) return {};
  SortAttributes(added);
  std::vector<Attribute> merged;
  MergeAttributes(item.attributes, added, {}, merged);
  SHEAF_TRY(EncodeAttributes(merged, attributes_));
  SHEAF_ASSIGN(item.attributes, AttributesView::Parse(attributes_));
  return {};
}

Result<const TableBuilder::Place*> KeyConverter::OpenPartition(Session& session,
                                                               std::string_view below) {
  if (below.empty()) return &root_;
  if (const auto found = partitions_.find(below); found != partitions_.end()) return found->second;
  const std::size_t name_at = below.rfind('/') + 1;
  SHEAF_ASSIGN(const TableBuilder::Place* const parent,
               OpenPartition(session, below.substr(0, name_at == 0 ? 0 : name_at - 1)));
  SHEAF_ASSIGN(const TableBuilder::Place* const place,
               builder_.OpenChild(session, *parent, below.substr(name_at), Directory(), nullptr));
  partitions_.emplace(below, place);
  return place;
}

}  // namespace sheaf::store

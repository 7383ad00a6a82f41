#include "store/keys/key_rule.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/names.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kNullText = "null";

FieldType StoredTypeOf(FieldType type) {
  return type == FieldType::kDate ? FieldType::kString : type;
}

KeyColumn ColumnIn(const Schema& schema, std::string_view name) {
  const Field* const field = schema.Find(name);
  if (field == nullptr || FindSystemAttribute(name)) return {};
  return {field->name, StoredTypeOf(field->type)};
}

Status CheckDeclaredColumn(std::string_view role, KeyColumn& column, bool is_partition) {
  using enum FieldType;
  if (Status named = CheckWritableAttribute(column.name); !named) {
    return Within(role, std::move(named.error()));
  }
  const FieldType type = column.type = StoredTypeOf(column.type);
  if (type != kString && type != kBinary && type != kTimestamp && !IsNumber(type) &&
      (type != kBoolean || !is_partition)) {
    return Invalid("{} {} has the type {}; use string, binary, long, double, decimal, date{}", role,
                   Quote(column.name), NameOf(type),
                   is_partition ? ", timestamp or boolean" : " or timestamp");
  }
  if (is_partition && column.name.find_first_of("=/") != std::string::npos) {
    return Invalid("the name of {} {} holds '=' or '/'; rename it", role, Quote(column.name));
  }
  return {};
}

// Null if the text says nothing of the column.
std::shared_ptr<const PartitionValue> ReadPartitionValue(KeyLayout layout, KeyColumn column,
                                                         std::string_view text) {
  auto read =
      std::make_shared<PartitionValue>(PartitionValue{std::move(column), std::string(text)});
  const FieldType type = read->column.type;
  if (layout == KeyLayout::kDeclared) {
    if (text == kNullText) return read;
    read->value = AsKeyType(Value::String(Unescaped(read->text, read->storage)), type);
  } else if (type == FieldType::kString &&
             (text == kNullText || text.find("%2F") != std::string_view::npos ||
              text.find("%00") != std::string_view::npos)) {
    read->is_certain = false;
    return read;
  } else if (text == kNullText) {
    return read;
  } else {
    read->value = ParseSpelled(read->text, type);
    // Another spelling of a time may be rounded, or in local time.
    std::string exact;
    if (type == FieldType::kTimestamp) AppendPartitionText(exact, read->value);
    if (type == FieldType::kTimestamp && exact != text) return nullptr;
  }
  return read->value ? read : nullptr;
}

Status CheckDeclaredPartition(const KeyRule& parent, std::string_view name,
                              const PartitionValue* read) {
  if (parent.partition_by.empty()) {
    return Invalid(
        "{} would be a partition, and its table has none at that level; leave out the '='",
        Quote(name));
  }
  const KeyColumn& column = parent.partition_by.front();
  if (read == nullptr || read->column != column ||
      (read->value && read->value->type() == Value::Type::kString &&
       !IsUtf8(read->value->bytes()))) {
    return Invalid("{} is not a partition of its table; name one {}= and then a {}", Quote(name),
                   column.name, NameOf(column.type));
  }
  std::string exact;
  AppendPartitionName(exact, KeyLayout::kDeclared, column.name, read->value);
  if (exact == name) return {};
  return Invalid("the table spells the partition {} as {}; use that name", Quote(name),
                 Quote(exact));
}

void AppendKeyColumn(std::string& out, const KeyColumn& column) {
  AppendSized(out, column.name);
  AppendSized(out, NameOf(column.type));
}

KeyColumn ReadKeyColumn(ByteReader& reader) {
  KeyColumn column{std::string(reader.Sized())};
  column.type = FindFieldType(reader.Sized()).value_or(FieldType::kNull);
  return column;
}

}  // namespace

bool KeyRule::DerivesAttribute(std::string_view name) const {
  return (!is_declared() && (name == key.name || name == sorting_key.name)) ||
         std::ranges::any_of(partition_values,
                             [&](const auto& given) { return given->column.name == name; });
}

bool KeyRule::NamesItemsAs(const KeyRule& other) const {
  return layout == other.layout && key == other.key && sorting_key == other.sorting_key &&
         spelling == other.spelling && buckets == other.buckets;
}

bool KeyRule::HasKeysOf(const Schema& other) const {
  return key == ColumnIn(other, other.key) && sorting_key == ColumnIn(other, other.sorting_key) &&
         key.name == other.key && sorting_key.name == other.sorting_key;
}

Status KeyRule::CheckDeclaredIn(const Schema& other) const {
  const auto describe = [](const KeyColumn& column) {
    return fmt::format("{} of type {}", Quote(column.name), NameOf(column.type));
  };
  if (!HasKeysOf(other) || other.buckets != 0) {
    return Invalid(
        "the table is declared with the key {} and {}, and has no buckets; give the schema the "
        "same, or create another table",
        describe(key),
        sorting_key.exists() ? "the sorting key " + describe(sorting_key) : "no sorting key");
  }
  for (const Field& declared : schema->fields) {
    const KeyColumn given = ColumnIn(other, declared.name);
    if (!given.exists() || given.type == declared.type) continue;
    return Invalid("the table is partitioned by {}; give the schema the same type",
                   describe({declared.name, declared.type}));
  }
  return {};
}

void KeyRule::AdoptSchema(std::shared_ptr<const Schema> adopted) {
  schema = std::move(adopted);
  if (schema == nullptr) return;
  for (KeyColumn& column : partition_by) column.type = ColumnIn(*schema, column.name).type;
  key = ColumnIn(*schema, schema->key);
  sorting_key = ColumnIn(*schema, schema->sorting_key);
  // Names can be read only if the types of both their parts are known.
  if (!key.exists() || sorting_key.name != schema->sorting_key || key == sorting_key) {
    key = sorting_key = {};
  }
  buckets = sorting_key.exists() ? schema->buckets : 0;
}

const KeyRule& PlainKeyRule() {
  static const KeyRule plain;
  return plain;
}

Result<KeyRule> DeclaredKeyRule(KeyColumn key, KeyColumn sorting_key,
                                std::vector<KeyColumn> partition_by) {
  SHEAF_TRY(CheckDeclaredColumn("the key", key, false));
  if (sorting_key.exists()) SHEAF_TRY(CheckDeclaredColumn("the sorting key", sorting_key, false));
  if (key.name == sorting_key.name) {
    return Invalid("{} is both the key and the sorting key; choose two columns", Quote(key.name));
  }
  if (partition_by.size() > limits::kPartitionColumns) {
    return Fail(Code::kTooLarge, "there are {} partition columns and the limit is {}",
                partition_by.size(), limits::kPartitionColumns);
  }
  Schema schema{.key = key.name, .sorting_key = sorting_key.name};
  for (const KeyColumn& column : {key, sorting_key}) {
    if (column.exists()) schema.fields.push_back({column.name, column.type, false});
  }
  for (KeyColumn& column : partition_by) {
    SHEAF_TRY(CheckDeclaredColumn("the partition column", column, true));
    if (std::ranges::count(partition_by, column.name, &KeyColumn::name) > 1) {
      return Invalid("the partition column {} is given twice", Quote(column.name));
    }
    const Field* const known = schema.Find(column.name);
    if (known != nullptr && known->type != column.type) {
      return Invalid("{} is given as {} and as {}; give it one type", Quote(column.name),
                     NameOf(known->type), NameOf(column.type));
    }
    if (known == nullptr) schema.fields.push_back({column.name, column.type});
  }
  return KeyRule{.layout = KeyLayout::kDeclared,
                 .key = std::move(key),
                 .sorting_key = std::move(sorting_key),
                 .partitioning = Partitioning::kSet,
                 .partition_by = std::move(partition_by),
                 .schema = std::make_shared<Schema>(std::move(schema))};
}

Result<KeyRule> RuleOfPartition(const KeyRule& parent, std::string_view name) {
  std::string_view text = name;
  const std::string_view column_name = TakeUntil(text, '=');
  const KeyColumn column = parent.schema ? ColumnIn(*parent.schema, column_name) : KeyColumn();
  const auto read = column.exists() ? ReadPartitionValue(parent.layout, column, text) : nullptr;
  if (parent.is_declared()) SHEAF_TRY(CheckDeclaredPartition(parent, name, read.get()));

  KeyRule rule = parent;
  if (read != nullptr && !parent.DerivesAttribute(column_name)) {
    rule.partition_values.push_back(read);
  }
  if (!rule.partition_by.empty() && rule.partition_by.front().name == column_name) {
    rule.partition_by.erase(rule.partition_by.begin());
  } else if (rule.partitioning == Partitioning::kSet) {
    rule.partitioning = Partitioning::kMixed;
    rule.partition_by.clear();
  }
  return rule;
}

void AppendPartitionName(std::string& out, KeyLayout layout, std::string_view column,
                         const std::optional<Value>& value) {
  out.append(column).push_back('=');
  const bool has_bytes =
      value && (value->type() == Value::Type::kString || value->type() == Value::Type::kBlob);
  if (layout != KeyLayout::kDeclared || !has_bytes) return AppendPartitionText(out, value);
  AppendEscaped(out, value->bytes(), value->bytes() == kNullText ? kNullText.front() : '\0');
}

void AppendKeyRule(std::string& out, const KeyRule& rule) {
  if (rule.partitioning == Partitioning::kUnset && rule.spelling == Spelling::kUnset) return;
  AppendLittle(out, rule.layout);
  AppendLittle(out, rule.partitioning);
  AppendLittle(out, rule.spelling);
  if (rule.is_declared()) {
    AppendKeyColumn(out, rule.key);
    AppendKeyColumn(out, rule.sorting_key);
  }
  for (const KeyColumn& column : rule.partition_by) {
    AppendKeyColumn(out, rule.is_declared() ? column : KeyColumn{column.name});
  }
}

Result<SharedKeyRule> DecodeKeyRule(std::string_view bytes) {
  if (bytes.empty()) return SharedKeyRule();
  const auto damaged = [] { return Fail(Code::kStorage, "a table's definition is damaged"); };
  ByteReader reader(bytes);
  KeyRule rule{.layout = reader.Little<KeyLayout>()};
  rule.partitioning = reader.Little<Partitioning>();
  rule.spelling = reader.Little<Spelling>();
  if (rule.is_declared()) {
    rule.key = ReadKeyColumn(reader);
    rule.sorting_key = ReadKeyColumn(reader);
  }
  while (!reader.rest().empty()) rule.partition_by.push_back(ReadKeyColumn(reader));
  if (!reader.ok() || rule.partitioning > Partitioning::kMixed ||
      rule.spelling > Spelling::kMixed) {
    return damaged();
  }
  if (rule.layout == KeyLayout::kNamed) return std::make_shared<const KeyRule>(std::move(rule));
  Result<KeyRule> declared = DeclaredKeyRule(rule.key, rule.sorting_key, rule.partition_by);
  if (!declared) return damaged();
  return std::make_shared<const KeyRule>(*std::move(declared));
}

}  // namespace sheaf::store

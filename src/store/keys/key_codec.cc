#include "store/keys/key_codec.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "model/key_tuple.h"
#include "model/names.h"

namespace sheaf::store {
namespace {

Status CheckKeyCount(const KeyRule& rule, std::size_t count) {
  if (!rule.key.exists()) {
    return Invalid(
        "the table is missing or has no schema, so a list of keys names nothing; create the table, "
        "or give the item's name");
  }
  if (count == (rule.sorting_key.exists() ? 2 : 1)) return {};
  return Invalid("the list has {} value{}; give the key {}{}", count, count == 1 ? "" : "s",
                 Quote(rule.key.name),
                 rule.sorting_key.exists()
                     ? " and then the sorting key " + Quote(rule.sorting_key.name)
                     : std::string(" alone"));
}

}  // namespace

void ItemName::ShowIn(ItemView& item) const {
  item.name = text;
  item.sharding_key = text.substr(0, key_bytes);
  item.sorting_key = text.substr(std::min(key_bytes + 1, text.size()));
}

Status KeyCodec::Locate(const ItemRef& item, ItemKey& key, ItemName& name) const {
  if (rule_->is_declared()) return LocateDeclared(item, key, name);
  name.has_keys = false;
  name.text = item.name;
  if (!item.keys.empty()) SHEAF_TRY(NameByKeys(item.keys, name));
  if (name.text.size() > limits::kNameBytes) return CheckName(name.text);
  const NameParts parts = SplitName(name.text);
  name.key_bytes = parts.sharding_key.size();
  SetSlicedGroup(key.bytes_, Space::kItems, table_, parts.sharding_key);
  key.bytes_.push_back(parts.sorting_key ? kSorted : kBare);
  if (parts.sorting_key) key.bytes_.append(*parts.sorting_key);
  return {};
}

Status KeyCodec::NameByKeys(std::span<const Value> keys, ItemName& name) const {
  // A lone text is a name, as it is to V3IO's clients.
  const bool is_name = keys.size() == 1 && !rule_->key.exists();
  if (!is_name) SHEAF_TRY(CheckKeyCount(*rule_, keys.size()));
  name.has_keys = !is_name;
  if (!is_name) {
    SHEAF_ASSIGN(name.values.key, AsValueOf(rule_->key, keys.front()));
  }
  if (keys.size() == 2) {
    SHEAF_ASSIGN(name.values.sorting_key, AsValueOf(rule_->sorting_key, keys.back()));
  }
  SHEAF_ASSIGN(const std::string key, SpellKey(rule_->key, keys.front()));
  SHEAF_ASSIGN(const std::string sorting_key,
               keys.size() == 2 ? SpellKey(rule_->sorting_key, keys.back()) : std::string());
  if (key.empty() || (keys.size() == 2 && sorting_key.empty())) {
    return Invalid("a key is empty; give it at least one byte");
  }
  name.buffer.clear();
  AppendJoinedName(name.buffer, key, sorting_key, rule_->buckets);
  name.text = name.buffer;
  Status valid = IsSchemaFile(name.text) ? Invalid("{} is a schema's name", Quote(name.text))
                                         : CheckName(name.text);
  if (valid) return {};
  return Invalid("{}; a declared table takes any key", valid.error().detail);
}

Result<std::string> KeyCodec::SpellKey(const KeyColumn& column, const Value& given) const {
  SHEAF_ASSIGN(const Value value, column.exists() ? AsValueOf(column, given) : given);
  std::string text;
  AppendKeyText(text, value, rule_->spelling);
  if (text.empty() && value.type() != Value::Type::kString) {
    return Invalid("a named table's key cannot be of type {}; use a declared table",
                   TypeName(value.type()));
  }
  if (rule_->spelling != Spelling::kUnset && rule_->spelling != Spelling::kMixed) return text;
  std::string other;
  AppendKeyText(other, value, Spelling::kPython);
  if (other == text) return text;
  return Invalid(
      "V3IO's clients spell the key as {} or as {}, and the table does not say which it uses; give "
      "the name, or set the table's Spelling",
      Quote(text), Quote(other));
}

Status KeyCodec::LocateDeclared(const ItemRef& item, ItemKey& key, ItemName& name) const {
  const KeyRule& rule = *rule_;
  KeyValues& values = name.values;
  if (!item.keys.empty()) {
    SHEAF_TRY(CheckKeyCount(rule, item.keys.size()));
    SHEAF_TRY(SetDeclaredKey(rule, item.keys.front(), values));
    if (item.keys.size() == 2) SHEAF_TRY(SetDeclaredSortingKey(rule, item.keys.back(), values));
    name.has_keys = true;
  } else {
    Status parsed = ParseDeclaredName(rule, item.name, values);
    if (item.name.size() > limits::kNameBytes) SHEAF_TRY(parsed);
    name.has_keys = parsed.has_value();
  }

  std::string& text = name.buffer;
  text.clear();
  if (name.has_keys) {
    AppendLabelOfKey(text, values.key);
  } else {
    AppendLabelOfFile(text, item.name);
  }
  SetSlicedGroup(key.bytes_, Space::kItems, table_, text);
  const bool is_sorted = name.has_keys && rule.sorting_key.exists();
  key.bytes_.push_back(is_sorted ? kSorted : kBare);
  if (is_sorted) AppendKeyPart(key.bytes_, values.sorting_key);

  text = name.has_keys ? std::string_view() : item.name;
  if (name.has_keys) AppendNameOfKey(text, rule, values.key);
  name.key_bytes = text.size();
  if (is_sorted) AppendNameOfSortingKey(text += kKeySeparator, values.sorting_key);
  name.text = text;
  return {};
}

ItemKey KeyCodec::KeyOf(std::string_view name) const {
  ItemKey key;
  ItemName located;
  if (!Locate(name, key, located)) return KeyOf(name.substr(0, limits::kNameBytes));
  return key;
}

// A scan calls it for every row, so it copies with care.
void KeyCodec::DecodeName(std::string_view key, NameBuffer& name, ItemView& item) const {
  key.remove_prefix(std::min(key.size(), engine::kKeyHeaderBytes));
  if (rule_->is_declared()) return DecodeDeclaredName(key, name, item);
  const std::size_t period = std::min(key.find(kKeySeparator), key.size());
  item.name = item.sharding_key = {key.data(), period};
  item.sorting_key = {};
  if (period + 1 >= key.size() || key[period + 1] != kSorted) return;
  item.sorting_key = {key.data() + period + 2, key.size() - period - 2};
  std::string& buffer = name.text;
  if (buffer.size() < key.size()) buffer.resize(key.size());
  std::memcpy(buffer.data(), key.data(), period + 1);
  std::memcpy(buffer.data() + period + 1, item.sorting_key.data(), item.sorting_key.size());
  item.name = {buffer.data(), key.size() - 1};
}

void KeyCodec::DecodeDeclaredName(std::string_view order_key, NameBuffer& name,
                                  ItemView& item) const {
  const std::string_view label = TakeUntil(order_key, kKeySeparator);
  std::string& text = name.text;
  if (label != name.label || label.empty()) {
    name.label = label;
    text.clear();
    AppendNameOfLabel(text, *rule_, label);
    name.key_bytes = text.size();
    text.push_back(kKeySeparator);
  }
  const std::size_t start = name.key_bytes + 1;
  std::size_t end = name.key_bytes;
  if (order_key.starts_with(kSorted)) {
    order_key.remove_prefix(1);
    const FieldType type = rule_->sorting_key.type;
    const char* digits_end = nullptr;
    if (type == FieldType::kLong) {
      if (text.size() < start + kNumberTextBytes) text.resize(start + kNumberTextBytes);
      digits_end = WriteDigitsOfPart(&text[start], order_key);
    }
    if (digits_end == nullptr) {
      text.resize(start);
      if (const auto value = TakeKeyPart(order_key, type, name.storage))
        AppendNameOfSortingKey(text, *value);
    }
    end = digits_end != nullptr ? digits_end - text.data() : text.size();
  }
  item.name = {text.data(), end};
  item.sharding_key = {text.data(), name.key_bytes};
  item.sorting_key = item.name.substr(std::min(start, end));
}

std::string KeyCodec::NameOfKey(std::string_view key) const {
  NameBuffer buffer;
  ItemView item;
  DecodeName(key, buffer, item);
  return std::string(item.name);
}

Result<std::string> KeyCodec::SpellShardingKey(const Value& key) const {
  return key.type() == Value::Type::kString ? std::string(key.bytes()) : SpellKey(rule_->key, key);
}

Result<std::string> KeyCodec::LabelOfShardingKey(const Value& key) const {
  if (!rule_->is_declared()) {
    SHEAF_ASSIGN(const std::string text, SpellShardingKey(key));
    return std::string(SplitName(text).sharding_key);
  }
  KeyValues values;
  SHEAF_TRY(SetDeclaredKey(*rule_, key, values));
  std::string label;
  AppendLabelOfKey(label, values.key);
  return label;
}

std::string KeyCodec::ShardingKeyOfLabel(std::string_view label) const {
  if (!rule_->is_declared()) return std::string(label);
  std::string name;
  AppendNameOfLabel(name, *rule_, label);
  return name;
}

void AppendJoinedName(std::string& out, std::string_view key, std::string_view sorting_key,
                      std::uint32_t buckets) {
  out.append(key);
  if (sorting_key.empty()) return;
  if (buckets != 0) AppendInt(out += '_', BucketOf(sorting_key, buckets));
  out.append(1, kKeySeparator).append(sorting_key);
}

void SortByKey(const KeyCodec& codec, std::span<std::size_t> indexes,
               absl::FunctionRef<ItemRef(std::size_t)> item_at) {
  std::string positions;
  std::vector<std::size_t> ends;
  ends.reserve(indexes.size());
  ItemKey key;
  ItemName name;
  for (const std::size_t index : indexes) {
    if (codec.Locate(item_at(index), key, name)) positions.append(key.bytes().substr(kTableBytes));
    ends.push_back(positions.size());
  }
  std::vector<std::pair<std::string_view, std::size_t>> keys;
  keys.reserve(indexes.size());
  for (std::size_t i = 0, start = 0; i < indexes.size(); start = ends[i++]) {
    keys.emplace_back(std::string_view(positions).substr(start, ends[i] - start), indexes[i]);
  }
  if (std::ranges::is_sorted(keys)) return;
  std::ranges::sort(keys);
  for (std::size_t i = 0; i < keys.size(); ++i) indexes[i] = keys[i].second;
}

}  // namespace sheaf::store

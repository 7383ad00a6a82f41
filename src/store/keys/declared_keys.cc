#include "store/keys/declared_keys.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "model/key_tuple.h"
#include "model/names.h"
#include "store/keys/names.h"

namespace sheaf::store {
namespace {

// It starts a file's label, and no key's.
constexpr char kFileLabel = 0x7F;
// In a label, the period and this byte, which follows it in order, become this byte and 1 or 2.
constexpr char kLabelEscape = kKeySeparator + 1;

bool IsTextOrBlob(const Value& value) {
  return value.type() == Value::Type::kString || value.type() == Value::Type::kBlob;
}

// A long holds no period, so the last one in a name ends the key, and the key's own can stay.
bool SplitsAtLastPeriod(const KeyRule& rule) { return rule.sorting_key.type == FieldType::kLong; }

Status SetCheckedKey(std::string_view role, const KeyColumn& column, std::size_t limit,
                     const Value& given, Value& value) {
  // Most keys need no conversion, and a request may have thousands.
  const bool has_type =
      (column.type == FieldType::kString && given.type() == Value::Type::kString) ||
      (column.type == FieldType::kLong && given.type() == Value::Type::kInt);
  if (has_type) {
    value = given;
  } else {
    SHEAF_ASSIGN(value, AsValueOf(column, given));
  }
  if (!IsTextOrBlob(value)) return {};
  if (value.bytes().empty()) {
    return Invalid("the {} {} is empty; give it at least one byte", role, Quote(column.name));
  }
  if (value.bytes().size() > limit) {
    return Invalid("the {} {} has {} bytes and the limit is {}; shorten it, or store its hash",
                   role, Quote(column.name), value.bytes().size(), limit);
  }
  return {};
}

// `spell` appends the one spelling that `value` has.
Status CheckSpelling(std::string_view text, const Value& value, auto spell) {
  if (!IsTextOrBlob(value)) return {};
  if (value.type() == Value::Type::kString && !IsUtf8(value.bytes())) {
    return Invalid("{} stands for a key that is not UTF-8", Quote(text));
  }
  std::string exact;
  spell(exact);
  if (exact == text) return {};
  return Invalid("{} reads as the key {}, whose name is {}; in a name, write a '%' as %25",
                 Quote(text), Quote(value.bytes()), Quote(exact));
}

bool IsReservedName(std::string_view name) {
  return name == "." || name == ".." || IsSchemaFile(name);
}

// Whether the text of a key in a name may be other than its plain text.
bool NeedsSpellingCheck(std::string_view text) {
  return text.size() > limits::kNameBytes || text.starts_with('.') ||
         text.find('%') != std::string_view::npos;
}

}  // namespace

void EscapeLabelFrom(std::string& out, std::size_t start) {
  const auto needs_escape = [](char c) { return c == kKeySeparator || c == kLabelEscape; };
  std::size_t from = out.size();
  std::size_t to = from + std::ranges::count_if(std::string_view(out).substr(start), needs_escape);
  out.resize(to);
  while (to != from) {
    const char c = out[--from];
    if (needs_escape(c)) out[--to] = c == kKeySeparator ? 1 : 2;
    out[--to] = needs_escape(c) ? kLabelEscape : c;
  }
}

std::string_view UnescapedLabel(std::string_view label, std::string& storage) {
  if (label.find(kLabelEscape) == std::string_view::npos) return label;
  while (!label.empty()) {
    const std::size_t size = label.size();
    const std::string_view run = TakeUntil(label, kLabelEscape);
    storage.append(run);
    if (run.size() == size || label.empty()) break;
    storage.push_back(label.front() == 1 ? kKeySeparator : kLabelEscape);
    label.remove_prefix(1);
  }
  return storage;
}

Status SetDeclaredKey(const KeyRule& rule, const Value& given, KeyValues& keys) {
  return SetCheckedKey("key", rule.key, limits::kKeyBytes, given, keys.key);
}

Status SetDeclaredSortingKey(const KeyRule& rule, const Value& given, KeyValues& keys) {
  return SetCheckedKey("sorting key", rule.sorting_key, limits::kSortingKeyBytes, given,
                       keys.sorting_key);
}

Status ParseDeclaredKey(const KeyRule& rule, std::string_view text, KeyValues& keys) {
  SHEAF_TRY(SetDeclaredKey(rule, Value::String(Unescaped(text, keys.key_storage)), keys));
  if (!NeedsSpellingCheck(text)) return {};
  return CheckSpelling(text, keys.key,
                       [&](std::string& out) { AppendNameOfKey(out, rule, keys.key); });
}

Status ParseDeclaredName(const KeyRule& rule, std::string_view name, KeyValues& keys) {
  if (!rule.sorting_key.exists()) return ParseDeclaredKey(rule, name, keys);
  const std::size_t period =
      SplitsAtLastPeriod(rule) ? name.rfind(kKeySeparator) : name.find(kKeySeparator);
  if (period == std::string_view::npos) {
    return Invalid("{} lacks the sorting key {}; add a period and its value", Quote(name),
                   Quote(rule.sorting_key.name));
  }
  SHEAF_TRY(ParseDeclaredKey(rule, name.substr(0, period), keys));
  const std::string_view text = name.substr(period + 1);
  SHEAF_TRY(
      SetDeclaredSortingKey(rule, Value::String(Unescaped(text, keys.sorting_storage)), keys));
  if (!NeedsSpellingCheck(name)) return {};
  return CheckSpelling(text, keys.sorting_key,
                       [&](std::string& out) { AppendNameOfSortingKey(out, keys.sorting_key); });
}

void AppendNameOfKey(std::string& out, const KeyRule& rule, const Value& key) {
  const bool escapes_periods = rule.sorting_key.exists() && !SplitsAtLastPeriod(rule);
  if (IsTextOrBlob(key)) {
    const bool is_reserved = !rule.sorting_key.exists() && IsReservedName(key.bytes());
    return AppendEscaped(out, key.bytes(), escapes_periods || is_reserved ? kKeySeparator : '\0');
  }
  if (!escapes_periods) return AppendPlainKey(out, key);
  std::string text;
  AppendPlainKey(text, key);
  AppendEscaped(out, text, kKeySeparator);
}

void AppendNameOfSortingKey(std::string& out, const Value& sorting_key) {
  if (IsTextOrBlob(sorting_key)) return AppendEscaped(out, sorting_key.bytes());
  AppendPlainKey(out, sorting_key);
}

void AppendLabelOfKey(std::string& out, const Value& key) {
  const std::size_t start = out.size();
  AppendKeyPart(out, key);
  EscapeLabelFrom(out, start);
}

void AppendLabelOfFile(std::string& out, std::string_view name) {
  const std::size_t start = out.size();
  out.append(1, kFileLabel).append(name);
  EscapeLabelFrom(out, start);
}

bool AppendNameOfLabel(std::string& out, const KeyRule& rule, std::string_view label) {
  std::string unescaped;
  std::string_view bytes = UnescapedLabel(label, unescaped);
  if (bytes.starts_with(kFileLabel)) {
    out.append(bytes.substr(1));
    return true;
  }
  std::string storage;
  const std::optional<Value> key = TakeKeyPart(bytes, rule.key.type, storage);
  if (key) AppendNameOfKey(out, rule, *key);
  return key && bytes.empty();
}

}  // namespace sheaf::store

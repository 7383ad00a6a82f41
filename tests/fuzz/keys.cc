#include "base/text.h"
#include "model/key_tuple.h"
#include "model/names.h"
#include "store/keys/key_attributes.h"
#include "tests/fuzz/target.h"

// Keys, names and definitions, as requests and damaged stores give them.
namespace sheaf::fuzz {
namespace {

using enum FieldType;

constexpr FieldType kKeyTypes[] = {kString, kBinary, kLong, kDouble, kDecimal, kTimestamp};

void TryKeyPart(FieldType type, std::string_view bytes) {
  std::string storage, encoded, other_storage;
  const std::optional<Value> value = TakeKeyPart(bytes, type, storage);
  if (!value) return;
  AppendKeyPart(encoded, *value);
  std::string_view rest = encoded;
  const std::optional<Value> again = TakeKeyPart(rest, type, other_storage);
  Require(again && rest.empty(), "a key's part reads back");
}

void TryDeclaredName(const store::KeyRule& rule, std::string_view text) {
  const store::KeyCodec codec(1, rule);
  codec.NameOfKey(store::Prefix(store::Space::kItems, 1) + std::string(text));
  if (!IsUtf8(text) || (text.size() <= limits::kNameBytes && !CheckName(text))) return;
  store::ItemKey key;
  store::ItemName name;
  if (!Accepted(codec.Locate(text, key, name))) return;
  Require(codec.NameOfKey(key.bytes()) == name.text, "a key gives its name back", text);
  Require(codec.KeyOf(name.text).bytes() == key.bytes(), "a name leads to its key", text);
}

void TryPartition(const store::KeyRule& rule, std::string_view text) {
  if (CheckName(text)) Accepted(store::RuleOfPartition(rule, "p=" + std::string(text)));
}

void TryNamedItem(const store::KeyRule& declared, std::string_view name) {
  Schema schema = *declared.schema;
  schema.buckets = name.size() % 3;
  store::KeyRule rule;
  rule.AdoptSchema(std::make_shared<Schema>(schema));
  TryPartition(rule, name);
  ItemView item{.name = name};
  store::KeyAttributes first, second;
  first.Complete(rule, item);
  const std::string_view completed = item.attributes.encoded();
  second.Complete(rule, item);
  Require(item.attributes.encoded() == completed, "the keys that a name gives fit it", name);
}

void RunKeys(std::string_view input) {
  Accepted(store::DecodeKeyRule(input));
  const FieldType key = Choose(input, kKeyTypes);
  const FieldType other = Choose(input, kKeyTypes);
  TryKeyPart(key, input);
  for (const store::KeyColumn& sorting : {store::KeyColumn(), store::KeyColumn{"s", other}}) {
    const store::KeyRule rule = Must(store::DeclaredKeyRule({"k", key}, sorting, {{"p", other}}));
    TryDeclaredName(rule, input);
    TryPartition(rule, input);
    if (CheckName(input)) TryNamedItem(rule, input);
  }
}

Seeds KeySeeds() {
  Seeds seeds;
  for (char key = 0; key < 6; ++key) {
    for (const char* const name :
         {"a%2Eb.c", "1.5.-7", "1e3.2024-05-06T07:08:09.5+02:00", "null"}) {
      seeds.push_back(std::string{key, static_cast<char>(5 - key)} + name);
    }
  }
  for (const Value& value : {Value::Int(-120), Value::Double(0.25), Value::Time({1, 2})}) {
    for (const char* const types : {"\2\2", "\3\3", "\4\4", "\5\5"}) {
      AppendKeyPart(seeds.emplace_back(types), value);
    }
  }
  AppendKeyRule(seeds.emplace_back(),
                Must(store::DeclaredKeyRule({"k", kLong}, {}, {{"p", kString}})));
  return seeds;
}

const Target kKeys("keys", RunKeys, KeySeeds);

}  // namespace
}  // namespace sheaf::fuzz

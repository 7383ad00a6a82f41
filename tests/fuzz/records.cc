// The input is an item's record, or one value in JSON. What it holds must survive each spelling
// that Sheaf gives it.
#include "base/text.h"
#include "client/plain_json.h"
#include "expr/expression.h"
#include "model/document.h"
#include "model/plain_json.h"
#include "model/value_json.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

std::string TypedText(const Value& value) {
  std::string text;
  AppendTypedValue(text, value);
  return text;
}

std::string PlainText(const Value& value) {
  std::string text;
  AppendPlainJson(text, value, Marks::kAll);
  return text;
}

// JSON has one NaN, so bytes may differ where the text holds one.
void RequireReadsBack(const Value& value) {
  static JsonParser parser;
  std::string typed = TypedText(value);
  const std::string plain = PlainText(value);
  const bool may_hold_nan = plain.find("nan") != std::string::npos;
  BlobStore blobs;
  for (const Value& read : {Must(ParseTypedValue(Must(parser.Parse(typed)), blobs)),
                            Must(ParsePlainJson(plain, Marks::kAll, blobs))}) {
    Require(may_hold_nan ? PlainText(read) == plain : read == value,
            "a value reads back as it was written", typed);
  }
}

// The decoder trusts the engine's checksums for these, since every read would pay for the check.
bool CouldBeWritten(const Value& value) {
  if (value.type() == Value::Type::kMap) {
    for (const auto [key, entry] : MapView(value)) {
      if (!IsUtf8(key) || !CouldBeWritten(entry)) return false;
    }
  } else if (value.is_document()) {
    for (const Value element : ListView(value)) {
      if (!CouldBeWritten(element)) return false;
    }
  }
  if (value.type() == Value::Type::kString) return IsUtf8(value.bytes());
  return value.type() != Value::Type::kTimestamp ||
         (value.as_time().nanos >= 0 && value.as_time().nanos < kNanosPerSecond);
}

void RunRecord(std::string_view record) {
  ItemView item{.name = "ann.cart"};
  if (!Accepted(DecodeRecord(record, item))) return;
  Projection everything;
  std::string shown;
  for (const TypeSet types : {TypeSet::kAll, TypeSet::kV3io}) {
    everything.Parse("**", Projection::Use::kScan, types);
    AppendTypedItem(shown, item, everything);
  }

  std::vector<Attribute> attributes;
  MergeAttributes(item.attributes, {}, {}, attributes);
  SortAttributes(attributes);
  std::string encoded, rewritten;
  Must(EncodeAttributes(attributes, encoded));
  if (item.header.body.inode == 0) item.header.body = {};
  if (item.header.body.id == 0) item.header.body.size = item.header.body.inline_bytes.size();
  EncodeRecord(item.header, encoded, rewritten);
  ItemView again;
  Must(DecodeRecord(rewritten, again));
  Require(again.header == item.header, "a header reads back as it was written");
  Require(again.attributes.size() == attributes.size(), "no attribute is lost or added");

  for (const auto& [name, value] : attributes) {
    Require(again.attributes.Find(name) == value, "an attribute is found as it was written", name);
    client::AppendDisplayText(shown, value);
    if (CouldBeWritten(value)) RequireReadsBack(value);
  }
}

// A reader must make only what can be stored and read again.
void RequireStorable(const Result<Value>& value) {
  if (!Accepted(value)) return;
  const Attribute attribute{"a", *value};
  std::string encoded;
  Must(EncodeAttributes({&attribute, 1}, encoded));
  Require(Must(AttributesView::Parse(encoded))[0] == attribute, "a value is stored as it was read");
  RequireReadsBack(*value);
}

void RunValue(std::string_view text) {
  static JsonParser parser;
  BlobStore blobs;
  RequireStorable(ParsePlainJson(text, Marks::kNone, blobs));
  RequireStorable(ParsePlainJson(text, Marks::kAll, blobs));
  std::string copy(text);
  if (const Result<Json> json = parser.Parse(copy)) RequireStorable(ParseTypedValue(*json, blobs));
}

constexpr std::string_view kPlainSamples[] = {
    R"([1, 2.5, null, true, "å", 0.12345678901234567890123, [], {"": {}}])",
    R"({"a": {"$set": [-1e-130, 2]}, "b": {"$set": ["x", ""]}, "c": {"$set": [{"$blob": "AQ=="}]}})",
    R"({"$map": {"$time": {"$time": "2025-01-02T03:04:05.5Z"}}})",
    R"({"$floats": [0.1, {"$double": "-inf"}]})",
    R"({"$decimal": "19.99"})",
    R"({"$list": [1, 2]})",
    "[1, 2.5]",
    "null"};

Seeds SampleValues() {
  Seeds seeds;
  BlobStore blobs;
  for (const std::string_view text : kPlainSamples) {
    seeds.emplace_back(text);
    seeds.push_back(TypedText(Must(ParsePlainJson(text, Marks::kAll, blobs))));
  }
  return seeds;
}

Seeds SampleRecords() {
  const ItemHeader headers[] = {
      {.mtime = 1'700'000'000 * kNanosPerSecond},
      {.expires = 9, .body = {kFirstFileInode, 2, 0, "hi"}, .permissions = {0120777, 1, 2}},
      {.body = {kFirstFileInode, 70'000, 5}, .set_times = FileTimes{1, 2}}};
  Seeds seeds;
  for (const ItemHeader& header : headers) {
    for (const std::string_view text :
         {"", "a = 1; b = 300; c = 70000; d = 5000000000; __e = true; f = false", "t = 17:250",
          "s = 'å\"'; x = 2.5; y = blob('AQI=')", "v = init_array(2, 'int', 3)",
          "w = init_array(2, 'double', nan)"}) {
      expr::Update update;
      Must(update.Parse(text));
      std::string attributes;
      Must(update.Apply(nullptr, expr::Update::Others::kKeep, {}, attributes));
      EncodeRecord(header, attributes, seeds.emplace_back());
    }
  }
  BlobStore blobs;
  for (const std::string_view text : kPlainSamples) {
    const Attribute attribute{"a", Must(ParsePlainJson(text, Marks::kAll, blobs))};
    std::string attributes;
    Must(EncodeAttributes({&attribute, 1}, attributes));
    EncodeRecord(headers[0], attributes, seeds.emplace_back());
  }
  return seeds;
}

const Target kRecords("records", RunRecord, SampleRecords);
const Target kValues("values", RunValue, SampleValues);

}  // namespace
}  // namespace sheaf::fuzz

// The input is an item's record. What it holds must survive each spelling that Sheaf gives it.
#include <cmath>

#include "base/text.h"
#include "client/plain_json.h"
#include "expr/expression.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

// JSON has one NaN.
bool SameButForNans(const Value& a, const Value& b) {
  const auto is_nan = [](const Value& value) {
    return value.type() == Value::Type::kDouble && std::isnan(value.as_double());
  };
  return a == b || (is_nan(a) && is_nan(b));
}

void RequireReadsBack(const Value& value, void (*append)(std::string&, const Value&),
                      Result<Value> (*parse)(Json, BlobStore&)) {
  static JsonParser parser;
  std::string text;
  append(text, value);
  BlobStore blobs;
  const Value read = Must(parse(Must(parser.Parse(text)), blobs));
  std::string again;
  append(again, read);
  // An array may hold NaNs too.
  Require(value.type() == Value::Type::kBlob ? again == text : SameButForNans(read, value),
          "a value reads back as it was written", text);
}

// The decoder trusts the engine's checksums for these, since every read would pay for the check.
bool CouldBeWritten(const Value& value) {
  if (value.type() == Value::Type::kString) return IsUtf8(value.bytes());
  return value.type() != Value::Type::kTimestamp ||
         (value.as_time().nanos >= 0 && value.as_time().nanos < kNanosPerSecond);
}

void RunRecord(std::string_view record) {
  ItemView item{.name = "ann.cart"};
  if (!Accepted(DecodeRecord(record, item))) return;
  Projection everything;
  everything.Parse("**", Projection::Use::kScan);
  std::string shown;
  AppendTypedItem(shown, item, everything);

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
    if (!CouldBeWritten(value)) continue;
    RequireReadsBack(value, AppendTypedValue, ParseTypedValue);
    RequireReadsBack(value, client::AppendPlainValue, client::ParsePlainValue);
  }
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
  return seeds;
}

const Target kRecords("records", RunRecord, SampleRecords);

}  // namespace
}  // namespace sheaf::fuzz

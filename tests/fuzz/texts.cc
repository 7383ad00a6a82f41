// The input is a short text, which every small parser gets: paths, names, numbers, dates, URLs,
// schemas and values in JSON.
#include "base/text.h"
#include "client/endpoint.h"
#include "client/plain_json.h"
#include "client/reply.h"
#include "http/message.h"
#include "import/csv_text.h"
#include "import/reading.h"
#include "model/path.h"
#include "model/schema.h"
#include "store/keys/keys.h"
#include "store/keys/spelling.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

void TryPath(std::string_view text) {
  const Result<Path> path = Path::Parse(text);
  if (!Accepted(path) || path->view().empty()) return;
  const PathView view = *path;
  Require(Must(Path::Parse(view.text())).view() == view, "a path reads back as it is written");
  for (std::string_view rest = view.text(); !rest.empty();) {
    const std::string_view name = TakeUntil(rest, '/');
    Require(!name.empty() && name != "." && name != ".." && IsUtf8(name), "a path has only names");
    std::string key, buffer;
    store::AppendOrderKey(key, name);
    Require(store::NameOfOrderKey(key, buffer) == name, "a key gives back its name");
  }
  Accepted(CheckContainerName(view.container()));
}

void TryEncodings(std::string_view text) {
  Require(IsUtf8(Quote(text)), "a quotation is UTF-8");
  Require(Unseal("a", Seal("a", text)) == text, "sealed bytes come back");
  if (const auto bytes = Unseal("a", text)) Require(Seal("a", *bytes) == text, "a seal is unique");
  if (const auto bytes = DecodeBase64(text)) {
    std::string again;
    AppendBase64(again, *bytes);
    Require(again.size() == text.size() && DecodeBase64(again) == bytes, "base64 reads back");
  }
  std::string unescaped;
  http::AppendUnescaped(unescaped, text);
  Require(unescaped.size() <= text.size(), "decoding escapes never lengthens a text");
  http::QueryParameter(text, "a");
  if (const auto endpoint = client::Endpoint::Parse(text); Accepted(endpoint)) {
    const client::Endpoint again = Must(client::Endpoint::Parse(endpoint->Authority()));
    Require(again.host == endpoint->host && again.port == endpoint->port, "an address reads back");
  }
}

// A spelling may round, so the promise is only that it then stays the same.
void TrySpellings(std::string_view text) {
  using enum FieldType;
  for (const FieldType type : {kLong, kDouble, kBoolean, kTimestamp}) {
    const std::optional<Value> value = store::ParseSpelled(text, type);
    if (!value) continue;
    std::string first, second;
    store::AppendPartitionText(first, value);
    store::AppendPartitionText(second, store::ParseSpelled(first, type));
    Require(first == second, "a partition's name reads back", first);
    for (const auto spelling : {store::Spelling::kFrames, store::Spelling::kPython}) {
      std::string key;
      store::AppendKeyText(key, *value, spelling);
      Require(store::ParseSpelled(key, type).has_value(), "a key in a name can be read", key);
    }
  }
}

void TryCell(std::string_view text) {
  for (const importing::Notation notation :
       {importing::Notation{'.', importing::DateOrder::kDayFirst},
        importing::Notation{',', importing::DateOrder::kMonthFirst}}) {
    const importing::Reading reading = importing::ReadText(text, notation);
    if (!reading.value) continue;
    std::string json;
    AppendTypedValue(json, *reading.value);
    static JsonParser parser;
    BlobStore blobs;
    Must(ParseTypedValue(Must(parser.Parse(json)), blobs));
  }
  std::string cell;
  importing::AppendCsvText(cell, text);
  Require(cell.substr(cell.starts_with('"'), 1).find_first_of("=+-@") != 0,
          "a spreadsheet does not take text for a formula", cell);
}

void TryJson(std::string_view text) {
  static JsonParser parser;
  std::string copy(text);
  const Result<Json> json = parser.Parse(copy);
  if (!Accepted(json)) return;
  BlobStore blobs;
  if (const Result<Value> item = ParsePlainJson(text, Marks::kAll, blobs, 1); Accepted(item)) {
    Accepted(client::AttributesOfPlain(*item));
  }
  Accepted(client::ParseTypedItem(*json, blobs));
  client::ParseError(*json, "bigdata/t");
  const Result<Schema> schema = ParseSchema(*json);
  if (!Accepted(schema)) return;
  std::string written;
  AppendSchema(written, *schema);
  const Schema again = Must(ParseSchema(Must(parser.Parse(written))));
  Require(again.fields.size() == schema->fields.size() && again.key == schema->key &&
              again.sorting_key == schema->sorting_key && again.buckets == schema->buckets,
          "a schema reads back", written);
  Require(Must(Merged(again, again)) == again, "merging a schema with itself is no change");
}

void RunText(std::string_view text) {
  TryPath(text);
  TryEncodings(text);
  TrySpellings(text);
  TryJson(text);
  if (IsUtf8(text)) TryCell(text);  // An import refuses other lines.
}

const Target kTexts("texts", RunText);

}  // namespace
}  // namespace sheaf::fuzz

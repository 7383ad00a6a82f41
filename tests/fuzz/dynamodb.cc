// The DynamoDB API's requests, expressions and statements.
#include <algorithm>

#include "api/dynamodb/wire/signature.h"
#include "api/dynamodb/wire/values_in.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "expr/dynamodb/expressions.h"
#include "expr/dynamodb/partiql.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

// An item with a value of each kind. Its attributes are also the placeholders and the parameters.
class DynamoDbSample {
 public:
  DynamoDbSample() {
    std::string text = R"({"b": {"B": "AP8="}, "l": {"L": [{"N": "1"}, {"M": {"k": {"L": []}}}]},
        "m": {"M": {"a": {"N": "1e125"}, "l": {"L": [{"NULL": true}]}}}, "n": {"N": "2.5"},
        "ns": {"NS": ["1", "2.5"]}, "s": {"S": "N"}, "ss": {"SS": ["", "N"]}, "t": {"BOOL": true}})";
    dynamodb::Faults faults;
    attributes_ = DecodeAttributes(dynamodb::Input(Must(parser_.Parse(text)), faults), blobs_);
    Must(faults.Check());
    Must(EncodeAttributes(attributes_, encoded_));
  }

  AttributesView item() const { return Must(AttributesView::Parse(encoded_)); }

  dynamodb::Placeholders MakePlaceholders(BlobStore& blobs) const {
    dynamodb::Placeholders all;
    for (const auto& [name, value] : attributes_) {
      Must(all.Add(':', blobs.emplace_front(fmt::format(":{}", name)), value));
    }
    Must(all.Add('#', "#odd", Value::String("a,b")));
    Must(all.Add('#', "#long", Value::String(blobs.emplace_front(300, 'x'))));
    return all;
  }

  std::vector<Value> Parameters(std::size_t count) const {
    std::vector<Value> values;
    while (values.size() < count)
      values.push_back(attributes_[values.size() % attributes_.size()].value);
    return values;
  }

 private:
  JsonParser parser_;
  BlobStore blobs_;
  std::vector<Attribute> attributes_;
  std::string encoded_;
};

const DynamoDbSample& TheDynamoDbSample() {
  static const DynamoDbSample sample;
  return sample;
}

// Requires that a record can hold them, and that their JSON reads back as they are.
void RequireWholeItem(std::span<const Attribute> attributes) {
  Require(std::ranges::adjacent_find(attributes, std::greater_equal(), &Attribute::name) ==
              attributes.end(),
          "attributes are sorted and distinct");
  std::string encoded;
  Must(EncodeAttributes(attributes, encoded));
  std::string text;
  const std::size_t size = dynamodb::AppendItem(text, Must(AttributesView::Parse(encoded)));
  JsonParser parser;
  BlobStore blobs;
  dynamodb::Faults faults;
  const auto read = DecodeAttributes(dynamodb::Input(Must(parser.Parse(text)), faults), blobs);
  Must(faults.Check());
  Require(std::ranges::equal(read, attributes) && dynamodb::SizeOf(read) == size,
          "an item reads back as it was written", text);
}

void TryCondition(const dynamodb::Term& condition) {
  const dynamodb::Term opposite = dynamodb::Term::Of(dynamodb::Term::Kind::kNot, condition);
  for (const AttributesView& item : {TheDynamoDbSample().item(), AttributesView()}) {
    Require(Holds(condition, item) != Holds(opposite, item), "a condition is true or false");
  }
}

void TryUpdate(const dynamodb::Update& update, BlobStore& blobs) {
  std::vector<Attribute> after;
  for (const AttributesView& item : {TheDynamoDbSample().item(), AttributesView()}) {
    if (Accepted(ApplyUpdate(update, item, blobs, after))) RequireWholeItem(after);
  }
}

// JSON gives the parsers nothing but UTF-8.
void RunDynamoDbExpression(std::string_view text) {
  if (!IsUtf8(text)) return;
  BlobStore blobs;
  dynamodb::Placeholders placeholders = TheDynamoDbSample().MakePlaceholders(blobs);
  const dynamodb::ExpressionText source{"Expression", text, placeholders, blobs};
  if (const auto parsed = ParseConditionExpression(source); Accepted(parsed)) TryCondition(*parsed);
  if (const auto parsed = ParseUpdateExpression(source); Accepted(parsed))
    TryUpdate(*parsed, blobs);
  if (const auto parsed = ParseProjectionExpression(source); Accepted(parsed)) {
    std::vector<Attribute> parts;
    Must(Project(*parsed, TheDynamoDbSample().item(), blobs, parts));
    RequireWholeItem(parts);
  }
}

void RunPartiql(std::string_view text) {
  if (!IsUtf8(text)) return;
  BlobStore blobs;
  const std::vector<Value> parameters =
      TheDynamoDbSample().Parameters(std::ranges::count(text, '?'));
  const Result<dynamodb::Statement> statement = dynamodb::ParseStatement(text, parameters, blobs);
  if (!Accepted(statement)) return;
  TryCondition(statement->where);
  TryUpdate(statement->update, blobs);
}

// The input is as Site::Send takes it, with an operation for the function.
void RunDynamoDbRequest(std::string_view text) {
  Site& site = Site::Fresh();
  const http::Request request = ParseRequest(text);
  dynamodb::SignatureVerifier verifier(site.context().keyring);
  Require(!Accepted(verifier.Verify(request, site.context().store.Now())),
          "no signature is guessed");

  const std::string_view operation = request.Header("x-v3io-function").value_or("");
  for (const serve::Role role : {serve::Role::kReadOnly, serve::Role::kReadWrite}) {
    const Result<std::string> reply = site.CallDynamoDb(operation, request.body, role);
    Require(reply || reply.error().code < Code::kNoSpace, "bad input is not the server's fault");
    Require((reply && role != serve::Role::kReadOnly) || !site.HasChanged(),
            "an error or a read-only key changes nothing");
    std::string json = reply ? *reply : JsonObjectOf("message", reply.error().detail);
    Require(json.empty() || JsonParser().Parse(json), "a reply is valid JSON", json);
    if (reply || reply.error().code != Code::kForbidden) return;
  }
}

const Target kDynamoDbExpressions("dynamodb_expressions", RunDynamoDbExpression);
const Target kDynamoDbRequests("dynamodb_requests", RunDynamoDbRequest);
const Target kPartiql("partiql", RunPartiql);

}  // namespace
}  // namespace sheaf::fuzz

#include "tests/fuzz/site.h"

#include <algorithm>

#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/item_counts.h"
#include "base/text.h"
#include "engine/rocks/rocks_engine.h"
#include "store/files/bodies.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

// The write buffer keeps each deleted row, and scans slow down with their number.
constexpr int kUndosPerSite = 200;

// Errors quote the request, and no input is this long.
const std::string kForeignText(4 * limits::kKiB, '~');

constexpr std::string_view kFirstRequests[] = {
    R"(WriteRows /bigdata/trips/

       {"Schema": {"fields": [{"name": "car", "type": "string"}, {"name": "day", "type": "string"},
                              {"name": "month", "type": "long"}, {"name": "km", "type": "double"}],
                   "key": "car", "sortingKey": "day"},
        "PartitionBy": ["month"],
        "Rows": [["ab", "01", 3, 41.5], ["ab", "02", 3, null], ["cd", "01", 4, 7]]})",
    R"(Transact /bigdata/t/

       {"IdempotencyToken": "once", "CrossGroup": true, "Operations": [
        {"Update": {"Key": "ann", "UpdateExpression": "n = 1; v = init_array(2, 'int'); z = 0.5"}},
        {"Update": {"Key": "ann.1", "UpdateExpression": "n = 2; s = 'å'; t = 17:250"}},
        {"Put": {"Key": "ann.2", "Item": {"n": {"N": "2.5"}}, "TimeToLive": 1000}},
        {"Put": {"Key": "bob", "Item": {"ok": {"BOOL": true}}}},
        {"Put": {"Key": "expired", "TimeToLive": 1}}]})",
    "SplitRegion /bigdata/t/\n\n{\"At\": \"bob\"}",
    "SetTable /bigdata/fed/\n\n{\"Changes\": \"both\", \"KeepChangesFor\": 200}",
    "UpdateItem /bigdata/fed/p=1/a\n\n{\"UpdateExpression\": \"n = 1\"}",
    "UpdateItem /bigdata/fed/p=1/a\n\n{\"UpdateExpression\": \"n = 2\"}",
    "DropTable /bigdata/fed/p=1/",
    R"(Transact /bigdata/indexed/

       {"CrossGroup": true, "Operations": [
        {"Put": {"Key": "ann.1", "Item": {"k": {"S": "a."}, "n": {"N": "1"}}, "TimeToLive": 1000}},
        {"Put": {"Key": "bob", "Item": {"k": {"S": "a."}}}}]})",
    R"(CreateIndex /bigdata/indexed/

       {"Name": "global", "Key": ["k"], "SortingKey": ["n"], "Include": ["x"]})",
    R"(CreateIndex /bigdata/indexed/

       {"Name": "local", "SortingKey": ["n"], "Include": "*"})",
    R"(CreateIndex /bigdata/indexed/

       {"Name": "unique", "Key": ["n"], "Unique": true})",
    // Its build fails, which leaves a cause in the definition and a task for the job.
    R"(CreateIndex /bigdata/indexed/

       {"Name": "failed", "Key": ["k"], "Unique": true})",
    "SetTable /bigdata/brief/\n\n{\"TimeToLive\": 5000}",
    "CreateStream /bigdata/events/\n\n{\"ShardCount\": 2}",
    R"(PutRecords /bigdata/events/

       {"Records": [{"Data": "eyJhIjoxfQ==", "ShardId": 0, "ClientInfo": "aQ==", "PartitionKey": "k"},
                    {"Data": "", "ShardId": 0}]})",
    "PUT /bigdata/files/small\n\nhello",
    "PUT /bigdata/files/sparse\nX-Sheaf-Offset: 9000\n\nafter zeros",
    "Create /bigdata/files/link\n\n{\"LinkTo\": \"small\", \"Uid\": 7}",
    "PUT /bigdata/dropped/inner/file\nX-Sheaf-Offset: 9000\n\ngarbage",
    "DropTable /bigdata/dropped/",
};

constexpr std::pair<std::string_view, std::string_view> kFirstDynamoDbCalls[] = {
    {"CreateTable", R"({"TableName": "ddb", "BillingMode": "PAY_PER_REQUEST",
       "KeySchema": [{"AttributeName": "p", "KeyType": "HASH"}, {"AttributeName": "s", "KeyType": "RANGE"}],
       "AttributeDefinitions": [{"AttributeName": "p", "AttributeType": "S"},
         {"AttributeName": "s", "AttributeType": "N"}, {"AttributeName": "g", "AttributeType": "B"}],
       "GlobalSecondaryIndexes": [{"IndexName": "gsi", "Projection": {"ProjectionType": "KEYS_ONLY"},
         "KeySchema": [{"AttributeName": "g", "KeyType": "HASH"}]}],
       "StreamSpecification": {"StreamEnabled": true, "StreamViewType": "NEW_IMAGE"},
       "Tags": [{"Key": "a", "Value": "b"}], "TableClass": "STANDARD"})"},
    {"PutItem",
     R"({"TableName": "ddb", "Item": {"p": {"S": "a"}, "s": {"N": "1.5"}, "g": {"B": "AA=="},
       "l": {"L": [{"M": {}}]}}})"},
    {"UpdateTable", R"({"TableName": "ddb", "StreamSpecification": {"StreamEnabled": false}})"},
};

}  // namespace

std::unique_ptr<engine::Engine> OpenEngine(const TemporaryFolder& folder, const Clock& clock) {
  return Must(engine::rocks::OpenRocksEngine({.folder = folder.path(),
                                              .format = store::kFormat,
                                              .memory_bytes = 32 * limits::kMiB,
                                              .clock = &clock}));
}

Rows RowsIn(engine::Engine& engine) {
  Rows rows;
  const auto snapshot = Must(engine.OpenSession(engine::SessionMode::kBlocking)->Snapshot());
  Must(snapshot->ForEach({"\1", "\xFF"}, [&](std::string_view key, std::string_view value) {
    rows.emplace_hint(rows.end(), key, value);
    return Result<bool>(true);
  }));
  return rows;
}

http::Request ParseRequest(std::string_view text, std::optional<std::string_view> key) {
  using enum http::Method;
  static const std::map<std::string_view, http::Method> methods = {
      {"GET", kGet}, {"HEAD", kHead}, {"PUT", kPut}, {"POST", kPost}, {"DELETE", kDelete}};
  http::Request request;
  if (key) request.AddHeader("X-v3io-session-key", *key);
  const std::string_view verb = TakeUntil(text, ' ');
  request.method = methods.contains(verb) ? methods.at(verb) : kPost;
  if (!methods.contains(verb)) request.AddHeader("X-v3io-function", verb);
  request.target = TakeUntil(text, '\n');
  for (std::string_view line; !(line = TakeUntil(text, '\n')).empty();) {
    const std::string_view name = TakeUntil(line, ':');
    request.AddHeader(name, Trim(line));
  }
  request.body = text;
  request.content_length = text.size();
  request.body_complete = true;
  return request;
}

void RequireContained(const http::Response& response) {
  Require(response.body.find(kForeignText) == std::string::npos,
          "no request reads another container", response.body);
}

void RequireSound(const http::Response& response) {
  Require(response.status < 500 || response.status == 501, "bad input is not the server's fault",
          response.body);
  if (response.headers.find("application/json") != std::string::npos) {
    static JsonParser parser;
    std::string body = response.body;
    Require(parser.Parse(body).has_value(), "a reply is valid JSON", response.body);
  } else if (response.headers.find("/xml") != std::string::npos) {
    const auto is_control = [](unsigned char c) {
      return c < ' ' && c != '\t' && c != '\n' && c != '\r';
    };
    Require(IsUtf8(response.body) && std::ranges::none_of(response.body, is_control),
            "a listing holds only what XML can", response.body);
  }
}

Site::Site()
    : store_(Must(store::Store::Open(*engine_, {.clock = &clock_}))),
      keyring_(Must(serve::Keyring::Open(*store_, {.server_key = std::string(kServerKey)}))),
      guest_key_(Must(keyring_->Create(session(), {.name = "guest", .containers = {"bigdata"}}))) {
  for (const std::string_view request : kFirstRequests) Ask(request);
  for (const auto& [operation, body] : kFirstDynamoDbCalls) {
    Must(CallDynamoDb(operation, std::string(body), serve::Role::kReadWrite));
  }
  Ask("PUT /bigdata/files/large\n\n" + std::string(store::kBlockBytes + 1, 'x'));
  Ask("PUT /users/t/ann\n\n" + kForeignText);
  Ask(fmt::format("PutItem /users/t/ann\n\n{{\"Item\":{{\"n\":{{\"S\":\"{}\"}}}}}}", kForeignText));
  // Far enough for garbage to be due, and not for the idempotency record to expire.
  clock_.Move(100);
  first_rows_ = RowsIn(*engine_);
  unchanged_at_ = LatestWrite();
}

Site& Site::Fresh() {
  static std::unique_ptr<Site> site(new Site());
  if (site->undone_ == kUndosPerSite) site.reset(new Site());
  site->Undo();
  return *site;
}

http::Response Site::Send(std::string_view text, std::string_view key) {
  using Next = serve::RequestRunner::Next;
  http::RequestState state(capacity_);
  state.request = ParseRequest(text, key);
  const auto runner = service_.MakeRunner(state);
  std::optional<Next> next = runner->Begin();
  while (!next || (!next->last && state.response.body.size() < limits::kMiB)) {
    next = runner->Step(runtime_.OnLoop(0));
    while (!next) next = runner->Step(worker_);
    if (next->action == Next::Action::kWait) next = runner->Resume(/*is_last=*/true);
  }
  return std::move(state.response);
}

Json Site::Ask(std::string_view text) {
  http::Response response = Send(text);
  Require(response.status < 300, "a correct request succeeds", response.body);
  if (response.body.empty()) response.body = "{}";
  return Must(parser_.Parse(response.body));
}

Result<std::string> Site::CallDynamoDb(std::string_view operation, std::string body,
                                       serve::Role role) {
  Result<const dynamodb::Operation*> found =
      dynamodb::FindOperation(fmt::format("DynamoDB_20120810.{}", operation));
  if (!found)
    found = dynamodb::FindOperation(fmt::format("DynamoDBStreams_20120810.{}", operation));
  SHEAF_TRY(found);
  const serve::AccessKey key{.role = role};
  SHEAF_TRY(serve::RequireRole(key, (*found)->role));
  SHEAF_ASSIGN(const Json json, parser_.Parse(body));
  const Path container = Must(Path::Parse("bigdata"));
  http::RequestState state(capacity_);
  dynamodb::ItemCounts counts;
  dynamodb::Faults faults;
  dynamodb::CallState call_state;
  dynamodb::Call call{counts,       key,           session(),      container,
                      "here",       state.request, {json, faults}, state.response.body,
                      state.memory, call_state};
  SHEAF_TRY((*found)->run(call));
  return std::move(state.response.body);
}

engine::Ticket Site::LatestWrite() {
  Must(session().engine().Snapshot());
  return session().TakeTicket();
}

void Site::ForgetTables() { Must(session().CloseGate()); }

bool Site::HasChanged() {
  return LatestWrite() != unchanged_at_ && RowsIn(*engine_) != first_rows_;
}

void Site::Undo() {
  if (LatestWrite() == unchanged_at_) return;
  Rows rows = RowsIn(*engine_);
  Must(session().engine().Transact({}, [&](engine::Transaction& transaction) {
    for (const auto& [key, value] : first_rows_) {
      const auto now = rows.extract(key);
      if (!now || now.mapped() != value) transaction.Put(key, value);
    }
    for (const auto& [key, value] : rows) transaction.Delete(key);
    return Status();
  }));
  ForgetTables();
  unchanged_at_ = LatestWrite();
  ++undone_;
}

}  // namespace sheaf::fuzz

// Frames over HTTP, whose messages are those of gRPC. The input's first byte says what the rest is:
// a route's whole body, or one part of a write whose lengths the target supplies.
#include "api/frames/frame_reader.h"
#include "api/frames/transport/routes.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

using namespace std::string_literals;
using frames::FrameReader;

std::string BytesField(int number, std::string_view bytes) {
  std::string field(1, static_cast<char>(number << 3 | 2));
  AppendSized(field, bytes);
  return field;
}

std::string NumberField(int number, char value) { return {static_cast<char>(number << 3), value}; }

std::string Block(std::string_view message) {
  std::string block;
  AppendLittle<std::uint64_t>(block, message.size());
  return block.append(message);
}

std::string Column(std::string_view name, frames::ColumnType type, std::string_view values) {
  const auto dtype = static_cast<char>(type);
  return BytesField(2, name) + NumberField(3, dtype) + BytesField(4 + dtype, values);
}

// One row with a column of each type, a constant one, a label and a null.
std::string SampleFrame() {
  using enum frames::ColumnType;
  return BytesField(2, Column("car", kString, "ab")) + BytesField(2, Column("day", kString, "01")) +
         BytesField(1, Column("month", kInteger, "\3")) +
         BytesField(1, Column("km", kFloat, "\0\0\0\0\0\0\4@"s)) +
         BytesField(1, Column("at", kTime, "\x80\1")) +
         BytesField(1, NumberField(1, 1) + NumberField(4, 1) + Column("ok", kBoolean, "\1")) +
         BytesField(3, BytesField(1, "site") + BytesField(2, BytesField(3, "x"))) +
         BytesField(5, BytesField(1, BytesField(1, "at")));
}

std::string WriteBody(std::string_view table, std::string_view mode, std::string_view more_fields,
                      std::string_view frame, std::string_view backend = "nosql") {
  return Block(BytesField(1, BytesField(2, "bigdata")) + BytesField(2, backend) +
               BytesField(3, table) + BytesField(9, mode).append(more_fields)) +
         Block(frame);
}

// A few bytes may ask for a million rows, which is allowed, and takes this build many minutes.
bool AsksForManyRows(std::string_view message) {
  const auto is_long = [](std::string_view bytes) {
    const Result<FrameReader> frame = FrameReader::Parse(bytes);
    return frame && frame->rows() > 100;
  };
  for (frames::WireFields request(message); request.Find(4);) {
    if (is_long(request.bytes())) return true;
  }
  return is_long(message);
}

class CallInMemory final : public frames::HttpCall {
 public:
  CallInMemory(std::string_view route, std::string_view body)
      : request_(ParseRequest(fmt::format("POST {}\nAuthorization: Bearer {}", route, kServerKey))),
        body_(body) {}

  const http::Request& request() const override { return request_; }

  const Cancellation& cancellation() const override { return cancellation_; }
  Status MarkAuthenticated() override { return {}; }

  Result<std::string_view> Receive(std::size_t bytes) override {
    const std::string_view part = body_.substr(0, bytes);
    body_.remove_prefix(part.size());
    if (AsksForManyRows(part)) return Fail(Code::kUnavailable, "the client has left");
    return part;
  }

  Status Send(std::string_view block) override {
    Must(FrameReader::Parse(block.substr(sizeof(std::uint64_t))));
    return {};
  }

 private:
  http::Request request_;
  std::string_view body_;
  Cancellation cancellation_;
};

http::Response Post(Site& site, std::string_view route, std::string_view body) {
  CallInMemory call(route, body);
  return frames::HttpRoutes(site.context(), std::string(frames::kVersion))(call);
}

std::string JsonBody(std::string_view members, std::string_view backend = "nosql") {
  return fmt::format(R"({{"session":{{"container":"bigdata"}},"backend":"{}",{}}})", backend,
                     members);
}

struct Form {
  std::string_view route;
  std::string seed;
  std::string (*body)(std::string_view input) = [](std::string_view all) {
    return std::string(all);
  };
  // Several frames, or a fault in an expression, can stop a write midway.
  bool is_all_or_nothing = true;
  // A failed overwrite leaves its staged table in the garbage queue, where no request sees it.
  bool leaves_garbage = false;
};

const Form kForms[] = {
    {"/read", JsonBody(R"("table":"trips","columns":["km","car"],"filter":"month==3","limit":9)")},
    {"/read", JsonBody(R"("table":"trips","sharding_keys":["ab"],"sort_key_range_start":"01")")},
    {"/read", JsonBody(R"("table":"trips","segments":[0],"total_segments":2,"message_limit":1)")},
    {"/delete", JsonBody(R"("table":"trips","filter":"km>9","if_missing":1)")},
    {"/exec", JsonBody(R"("table":"trips","command":"infer","args":{"key":""})")},
    {"/read",
     JsonBody(R"("table":"events","shard_id":"0","seek":"time","start":"now-9h")", "stream")},
    {"/create", JsonBody(R"("table":"log","shards":2,"retention_hours":3)", "stream")},
    {"/exec", JsonBody(R"("table":"events","command":"put","args":{"data":"x"})", "stream")},
    {"/write", SampleFrame(),
     [](std::string_view frame) { return WriteBody("events", {}, {}, frame, "stream"); }},
    {"/write", WriteBody("new", "updateItem", BytesField(4, SampleFrame()), SampleFrame()),
     [](std::string_view all) { return std::string(all); }, false},
    {"/write", SampleFrame(),
     [](std::string_view frame) { return WriteBody("new", "errorIfTableExists", {}, frame); }},
    {"/write", SampleFrame(),
     [](std::string_view frame) {
       return WriteBody("trips", "overwriteTable", BytesField(7, "month"), frame);
     },
     true, true},
    {"/write", SampleFrame(),
     [](std::string_view frame) { return WriteBody("trips", "createNewItemsOnly", {}, frame); }},
    {"/write", "NOT {km} < km AND ${car} != ':x'",
     [](std::string_view text) {
       return WriteBody("trips", "overwriteItem", BytesField(8, text), SampleFrame());
     }},
    {"/write", "km = {km} + {month}; at = {at}; ok = {ok}",
     [](std::string_view text) {
       return WriteBody("trips", "updateItem", BytesField(5, text), SampleFrame());
     },
     false},
};

std::string VisibleItems(Site& site) {
  return site.Ask("GetItems /bigdata/\n\n{\"TableName\": \"/*\", \"AttributesToGet\": \"**\"}")
      .Text();
}

void RunFrames(std::string_view input) {
  const Form& form = Choose(input, kForms);
  Site& site = Site::Fresh();
  const std::string first_items = form.leaves_garbage ? VisibleItems(site) : "";
  const http::Response response = Post(site, form.route, form.body(input));
  if (response.status != 200) RequireExplained({.detail = response.body});
  if (!site.HasChanged()) return;
  const bool seems_unchanged = VisibleItems(site) == first_items;
  Require(
      response.status == 200 || !form.is_all_or_nothing || (form.leaves_garbage && seems_unchanged),
      "an error changes nothing", response.body);
  for (const std::string_view table : {R"("table":"new")", R"("table":"trips")"}) {
    Post(site, "/read", JsonBody(table));
  }
}

Seeds SampleCalls() {
  Seeds seeds;
  for (const Form& form : kForms) {
    const http::Response response = Post(Site::Fresh(), form.route, form.body(form.seed));
    // A read's error is its last block.
    Require(response.status == 200 && (form.route != "/read" || response.body.empty()),
            "a seed is a correct call", response.body);
    seeds.push_back(static_cast<char>(seeds.size()) + form.seed);
  }
  return seeds;
}

const Target kFrames("frames", RunFrames, SampleCalls);

}  // namespace
}  // namespace sheaf::fuzz

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "frames/routes.h"
#include "frames/service.h"
#include "frames/table_write.h"
#include "ops/credentials.h"

namespace sheaf::frames {
namespace {

// Copies the members of a JSON object into a request, and keeps the first error. A member that is
// null or missing leaves the default, and one that nobody asks for is ignored.
class JsonRequest {
 public:
  JsonRequest(Json object, Status& status) : object_(object), status_(status) {}

  std::string Text(std::string_view name) const {
    return std::string(Get(object_.Find(name), &Json::AsString, name, "a string"));
  }
  std::int64_t Int(std::string_view name) const {
    return Get(object_.Find(name), &Json::AsInt, name, "an integer");
  }
  bool Flag(std::string_view name) const {
    return Get(object_.Find(name), &Json::AsBool, name, "true or false");
  }

  void Texts(std::string_view name, google::protobuf::RepeatedPtrField<std::string>& out) const {
    ForEachElement(name, [&](Json element) {
      *out.Add() = Get(element, &Json::AsString, name, "a list of strings");
    });
  }
  void Ints(std::string_view name, google::protobuf::RepeatedField<std::int64_t>& out) const {
    ForEachElement(name, [&](Json element) {
      out.Add(Get(element, &Json::AsInt, name, "a list of integers"));
    });
  }

  std::optional<Json> Object(std::string_view name) const {
    const std::optional<Json> member = object_.Find(name);
    if (member && !member->is_object()) Mistyped(name, "an object");
    return member;
  }

  template <typename Request>
  void SessionAndBackend(Request& request) const {
    request.set_backend(Text("backend"));
    const std::optional<Json> object = Object("session");
    if (!object) return;
    const JsonRequest json(*object, status_);
    pb::Session& session = *request.mutable_session();
    session.set_container(json.Text("container"));
    session.set_user(json.Text("user"));
    session.set_password(json.Text("password"));
    session.set_token(json.Text("token"));
  }

 private:
  void Mistyped(std::string_view name, std::string_view kind) const {
    if (status_) status_ = Invalid("the member '{}' must be {}", name, kind);
  }

  template <typename T>
  T Get(std::optional<Json> json, std::optional<T> (Json::*as)() const, std::string_view name,
        std::string_view kind) const {
    const std::optional<T> value = json ? (*json.*as)() : T();
    if (!value) Mistyped(name, kind);
    return value.value_or(T());
  }

  void ForEachElement(std::string_view name, absl::FunctionRef<void(Json)> visit) const {
    const std::optional<Json> list = object_.Find(name);
    if (!list) return;
    if (!list->is_array()) Mistyped(name, "a list");
    std::ignore = list->ForEachElement([&](Json element) {
      visit(element);
      return Status();
    });
  }

  Json object_;
  Status& status_;
};

void Decode(const JsonRequest& json, pb::ReadRequest& request) {
  request.set_table(json.Text("table"));
  json.Texts("columns", *request.mutable_columns());
  request.set_filter(json.Text("filter"));
  request.set_limit(json.Int("limit"));
  request.set_message_limit(json.Int("message_limit"));
  json.Ints("segments", *request.mutable_segments());
  request.set_total_segments(json.Int("total_segments"));
  json.Texts("sharding_keys", *request.mutable_sharding_keys());
  request.set_sort_key_range_start(json.Text("sort_key_range_start"));
  request.set_sort_key_range_end(json.Text("sort_key_range_end"));
  request.set_reset_index(json.Flag("reset_index"));
  request.set_multi_index(json.Flag("multi_index"));
  request.set_query(json.Text("query"));
  request.set_group_by(json.Text("group_by"));
  request.set_marker(json.Text("marker"));
  request.set_start(json.Text("start"));
  request.set_end(json.Text("end"));
  request.set_step(json.Text("step"));
  request.set_aggregators(json.Text("aggregators"));
  request.set_seek(json.Text("seek"));
  request.set_shard_id(json.Text("shard_id"));
  request.set_sequence(json.Int("sequence"));
  request.set_aggregation_window(json.Text("aggregation_window"));
}

void Decode(const JsonRequest& json, pb::DeleteRequest& request) {
  request.set_table(json.Text("table"));
  request.set_filter(json.Text("filter"));
  request.set_if_missing(json.Int("if_missing") == 1);
  request.set_start(json.Text("start"));
  request.set_end(json.Text("end"));
  json.Texts("metrics", *request.mutable_metrics());
}

void Decode(const JsonRequest& json, pb::ExecRequest& request) {
  request.set_table(json.Text("table"));
  request.set_command(json.Text("command"));
  const std::optional<Json> arguments = json.Object("args");
  if (!arguments) return;
  // The commands take only strings, so any other value is left without a type.
  std::ignore = arguments->ForEachMember([&](std::string_view name, Json value) {
    if (value.is_null()) return Status();
    pb::NamedValue& argument = *request.add_args();
    argument.set_name(std::string(name));
    if (const auto text = value.AsString()) argument.mutable_value()->set_sval(std::string(*text));
    return Status();
  });
}

void Decode(const JsonRequest&, pb::SessionRequest&) {}

// Credentials in an Authorization header replace those in the request.
void ApplyAuthorization(const http::Request& request, pb::Session& session) {
  std::string_view header = request.Header("authorization").value_or("");
  const std::string_view scheme = TakeUntil(header, ' ');
  if (EqualsIgnoringCase(scheme, "Bearer")) {
    session.set_token(std::string(Trim(header)));
  } else if (EqualsIgnoringCase(scheme, "Basic")) {
    const std::string decoded = DecodeBase64(Trim(header)).value_or("");
    std::string_view password = decoded;
    const std::string_view user = TakeUntil(password, ':');
    if (user != "__ACCESS_KEY") session.set_user(std::string(user));
    session.set_password(std::string(password));
    session.clear_token();
  }
}

template <typename Request>
Result<Request> ReceiveJson(HttpCall& call) {
  SHEAF_ASSIGN(const std::string_view received, call.Receive(limits::kJsonBodyBytes + 1));
  if (received.size() > limits::kJsonBodyBytes) {
    return Fail(Code::kTooLarge, "the request is larger than the limit of {} bytes",
                limits::kJsonBodyBytes);
  }
  std::string body(received);
  JsonParser parser;
  SHEAF_ASSIGN(const Json object, parser.Parse(body));
  if (!object.is_object()) return Invalid("the request must be a JSON object");
  Request request;
  Status decoded;
  const JsonRequest json(object, decoded);
  json.SessionAndBackend(request);
  Decode(json, request);
  SHEAF_TRY(decoded);
  ApplyAuthorization(call.request(), *request.mutable_session());
  return request;
}

// A block is a message after its length. Nullopt at the end of the body.
Result<std::optional<std::string_view>> ReceiveBlock(HttpCall& call) {
  SHEAF_ASSIGN(const std::string_view header, call.Receive(sizeof(std::uint64_t)));
  if (header.empty()) return std::nullopt;
  if (header.size() < sizeof(std::uint64_t))
    return Invalid("the body ends inside a block's length");
  const auto length = LoadLittle<std::uint64_t>(header.data());
  if (length > limits::kFramesMessageBytes) {
    return Fail(Code::kTooLarge,
                "a message has {} bytes and the limit is {}; split the rows with max_rows_in_msg",
                length, limits::kFramesMessageBytes);
  }
  SHEAF_ASSIGN(const std::string_view message, call.Receive(length));
  if (message.size() < length) {
    return Invalid("the body ends {} bytes into a message of {}", message.size(), length);
  }
  return message;
}

std::string Block(std::string_view message) {
  std::string block;
  AppendLittle<std::uint64_t>(block, message.size());
  return block.append(message);
}

http::Response Reply(int status, std::string_view type, std::string body) {
  http::Response response{.status = status, .body = std::move(body)};
  response.AddHeader("Content-Type", type);
  return response;
}

http::Response TextReply(int status, std::string text) {
  return Reply(status, "text/plain; charset=utf-8", std::move(text));
}
http::Response JsonReply(std::string json) {
  return Reply(200, "application/json", std::move(json));
}

// Once a request is decoded, the protocol has one status for every failure.
http::Response ReplyTo(const Status& outcome, http::Response success) {
  return outcome ? std::move(success) : TextReply(500, outcome.error().detail);
}

// The end of a stream of frames, where a failure is one more frame.
http::Response LastPart(const Status& outcome) {
  pb::Frame frame;
  if (!outcome) frame.set_error(outcome.error().detail);
  return Reply(200, "application/octet-stream", outcome ? "" : Block(frame.SerializeAsString()));
}

Result<http::Response> Read(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::ReadRequest>(call));
  return LastPart(service.Read(request, call.request().Header("user-agent").value_or(""),
                               [&](std::string_view frame) { return call.Send(Block(frame)); }));
}

Result<pb::InitialWriteRequest> ReceiveWriteRequest(HttpCall& call) {
  SHEAF_ASSIGN(const std::optional<std::string_view> message, ReceiveBlock(call));
  if (!message) return Invalid("the body is empty; send a request and then frames");
  pb::InitialWriteRequest request;
  SHEAF_TRY(ParseRequest(*message, request));
  SHEAF_TRY(ParseSaveMode(request.save_mode()));
  ApplyAuthorization(call.request(), *request.mutable_session());
  return request;
}

Result<http::Response> Write(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveWriteRequest(call));
  const auto written = service.Write(request, [&] { return ReceiveBlock(call); });
  if (!written) {
    const Error& error = written.error();
    if (error.code == Code::kUnavailable || error.code == Code::kTooLarge) return Fail(error);
    return TextReply(500, error.detail);
  }
  return JsonReply(
      fmt::format(R"({{"num_frames":{},"num_rows":{}}})", written->frames(), written->rows()));
}

Result<http::Response> Delete(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::DeleteRequest>(call));
  return ReplyTo(service.Delete(request), TextReply(200, "OK"));
}

Result<http::Response> Exec(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::ExecRequest>(call));
  return ReplyTo(service.Exec(request), JsonReply(R"({"frame":""})"));
}

Result<http::Response> Create(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::SessionRequest>(call));
  return ReplyTo(service.Create(request), TextReply(200, "OK"));
}

Result<http::Response> History(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::SessionRequest>(call));
  return LastPart(service.History(request));
}

Result<http::Response> Version(Service& service, HttpCall&) {
  std::string json = R"({"version":)";
  AppendJsonString(json, service.version());
  return JsonReply(json + '}');
}

Result<http::Response> State(Service&, HttpCall&) { return JsonReply(R"({"state":"running"})"); }

struct HttpRoute {
  std::string_view function;
  std::string_view path;
  http::Method method;
  // An error becomes a Refusal.
  Result<http::Response> (*serve)(Service&, HttpCall&);
};

constexpr HttpRoute kRoutes[] = {
    {"Read", "/read", http::Method::kPost, Read},
    {"Write", "/write", http::Method::kPost, Write},
    {"Delete", "/delete", http::Method::kPost, Delete},
    {"Exec", "/exec", http::Method::kPost, Exec},
    {"Create", "/create", http::Method::kPost, Create},
    {"History", "/history", http::Method::kPost, History},
    {"Version", "/version", http::Method::kPost, Version},
    {"Status", "/_/status", http::Method::kGet, State},
    {"Status", "/", http::Method::kGet, State},
};

std::string PathOf(std::string_view target) {
  std::string path;
  for (const char c : TakeUntil(target, '?')) {
    if (c != '/' || !path.ends_with('/')) path.push_back(c);
  }
  return path;
}

// `route` is null if the path has none.
Result<http::Response> Serve(const HttpRoute* route, std::string_view path, Service& service,
                             HttpCall& call) {
  if (route == nullptr) {
    service.Failed({Code::kNotFound});
    return TextReply(404,
                     fmt::format("there is no route {}; this port serves Frames", Quote(path)));
  }
  if (route->method == call.request().method) return route->serve(service, call);
  service.Failed({Code::kInvalidArgument});
  const std::string_view allowed = route->method == http::Method::kGet ? "GET" : "POST";
  http::Response refusal = TextReply(405, fmt::format("{} takes {}", path, allowed));
  refusal.AddHeader("Allow", allowed);
  return refusal;
}

}  // namespace

HttpCallHandler HttpRoutes(const ops::Context& context, CallPool& pool, std::string version) {
  return [context, &pool, version = std::move(version)](HttpCall& call) {
    const std::string path = PathOf(call.request().target);
    const HttpRoute* route = std::ranges::find(kRoutes, path, &HttpRoute::path);
    if (route == std::end(kRoutes)) route = nullptr;
    Service service(context, pool, version, call,
                    route != nullptr ? route->function : kUnknownFunction);
    const Status allowed = ops::RefuseForeignPages(context.keyring, call.request());
    Result<http::Response> reply =
        allowed ? Serve(route, path, service, call) : Fail(allowed.error());
    return reply ? *std::move(reply) : Refusal(service.Failed(reply.error()).value());
  };
}

}  // namespace sheaf::frames

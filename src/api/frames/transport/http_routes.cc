#include "api/frames/service.h"
#include "api/frames/table_write.h"
#include "api/frames/transport/json_requests.h"
#include "api/frames/transport/routes.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "serve/credentials.h"

namespace sheaf::frames {
namespace {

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
    return Fail(Code::kTooLarge,
                "the request has at least {} bytes and the limit is {}; send less at a time",
                call.request().content_length.value_or(received.size()), limits::kJsonBodyBytes);
  }
  Request request;
  SHEAF_TRY(ParseJsonRequest(received, request));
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
  std::string text;
  JsonWriter json(text);
  json.BeginObject()
      .Member("num_frames", written->frames())
      .Member("num_rows", written->rows())
      .EndObject();
  return JsonReply(std::move(text));
}

Result<http::Response> Delete(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::DeleteRequest>(call));
  return ReplyTo(service.Delete(request), TextReply(200, "OK"));
}

Result<http::Response> Exec(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::ExecRequest>(call));
  return ReplyTo(service.Exec(request), JsonReply(JsonObjectOf("frame", "")));
}

Result<http::Response> Create(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::CreateRequest>(call));
  return ReplyTo(service.Create(request), TextReply(200, "OK"));
}

Result<http::Response> History(Service& service, HttpCall& call) {
  SHEAF_ASSIGN(const auto request, ReceiveJson<pb::HistoryRequest>(call));
  return LastPart(service.History(request));
}

Result<http::Response> Version(Service& service, HttpCall&) {
  return JsonReply(JsonObjectOf("version", service.version()));
}

Result<http::Response> State(Service&, HttpCall&) {
  return JsonReply(JsonObjectOf("state", "running"));
}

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

HttpCallHandler HttpRoutes(const serve::Context& context, std::string version) {
  return [context, version = std::move(version)](HttpCall& call) {
    const std::string path = PathOf(call.request().target);
    const HttpRoute* route = std::ranges::find(kRoutes, path, &HttpRoute::path);
    if (route == std::end(kRoutes)) route = nullptr;
    Service service(context, version, call, route != nullptr ? route->function : kUnknownFunction);
    const Status allowed = serve::RefuseForeignPages(context.keyring, call.request());
    Result<http::Response> reply =
        allowed ? Serve(route, path, service, call) : Fail(allowed.error());
    return reply ? *std::move(reply) : Refusal(service.Failed(reply.error()).value());
  };
}

}  // namespace sheaf::frames

#include "api/frames/service.h"
#include "api/frames/transport/routes.h"
#include "api/frames/wire.h"
#include "base/text.h"

namespace sheaf::frames {
namespace {

template <typename Request>
Result<Request> ReceiveRequest(GrpcCall& call) {
  SHEAF_ASSIGN(const std::optional<std::string_view> message, call.Receive());
  if (!message) return Invalid("the call ended without a request");
  Request request;
  SHEAF_TRY(ParseRequest(*message, request));
  return request;
}

// What the next WriteRequest holds, which must be the field of that `number`.
Result<std::optional<std::string_view>> ReceivePart(GrpcCall& call, int number) {
  SHEAF_ASSIGN(const std::optional<std::string_view> message, call.Receive());
  if (!message) return std::nullopt;
  WireFields fields(*message);
  if (fields.Find(number)) return fields.bytes();
  return Invalid("a write is one message with a request, and then only messages with a frame");
}

Status Write(Service& service, GrpcCall& call) {
  SHEAF_ASSIGN(const auto first, ReceivePart(call, pb::WriteRequest::kRequestFieldNumber));
  if (!first) return Invalid("the call ended without a request");
  pb::InitialWriteRequest request;
  SHEAF_TRY(ParseRequest(*first, request));
  SHEAF_ASSIGN(const pb::WriteResponse response, service.Write(request, [&] {
    return ReceivePart(call, pb::WriteRequest::kFrameFieldNumber);
  }));
  return call.Send(response.SerializeAsString());
}

std::string_view FunctionOf(std::string_view method) {
  for (const std::string_view name :
       {"Read", "Write", "Delete", "Exec", "Create", "History", "Version"}) {
    if (method == fmt::format("/pb.Frames/{}", name)) return name;
  }
  return kUnknownFunction;
}

Status Route(Service& service, GrpcCall& call) {
  const std::string_view method = call.method();
  if (method == "/pb.Frames/Read") {
    SHEAF_ASSIGN(const auto request, ReceiveRequest<pb::ReadRequest>(call));
    return service.Read(request, call.Header("user-agent").value_or(""),
                        [&](std::string_view frame) { return call.Send(frame); });
  }
  if (method == "/pb.Frames/Write") {
    Status written = Write(service, call);
    // Clients expect an error once they have sent everything, and not before.
    while (!written && call.Receive().value_or(std::nullopt)) continue;
    return written;
  }
  if (method == "/pb.Frames/Delete") {
    SHEAF_ASSIGN(const auto request, ReceiveRequest<pb::DeleteRequest>(call));
    SHEAF_TRY(service.Delete(request));
    return call.Send("");
  }
  if (method == "/pb.Frames/Exec") {
    SHEAF_ASSIGN(const auto request, ReceiveRequest<pb::ExecRequest>(call));
    SHEAF_TRY(service.Exec(request));
    return call.Send("");
  }
  if (method == "/pb.Frames/Create") {
    SHEAF_ASSIGN(const auto request, ReceiveRequest<pb::CreateRequest>(call));
    SHEAF_TRY(service.Create(request));
    return call.Send("");
  }
  if (method == "/pb.Frames/History") {
    SHEAF_ASSIGN(const auto request, ReceiveRequest<pb::HistoryRequest>(call));
    return service.History(request);
  }
  if (method == "/pb.Frames/Version") {
    SHEAF_TRY(call.Receive());
    pb::VersionResponse response;
    response.set_version(std::string(service.version()));
    return call.Send(response.SerializeAsString());
  }
  return Fail(Code::kNotImplemented, "there is no method {}; this port serves pb.Frames",
              Quote(method));
}

}  // namespace

GrpcServer::Handler GrpcRoutes(const serve::Context& context, std::string version) {
  return [context, version = std::move(version)](GrpcCall& call) -> Status {
    Service service(context, version, call, FunctionOf(call.method()));
    // Over TLS, a browser speaks HTTP/2 too.
    if (context.keyring.is_open() && call.Header("origin")) {
      return service.Failed(
          {Code::kUnauthenticated, "a server without an access key refuses web pages"});
    }
    const Status outcome = Route(service, call);
    return outcome ? outcome : service.Failed(outcome.error());
  };
}

}  // namespace sheaf::frames

#include "api/frames/server.h"

namespace sheaf::frames {
namespace {

RefusalCounter CountRefusals(serve::Monitor& monitor) {
  return [&monitor](const Error& error) {
    monitor.Record(monitor.StatsOf("frames", kUnknownFunction),
                   {std::chrono::steady_clock::now(), error.code});
  };
}

}  // namespace

Server::Server(const serve::Context& context, const http::Tls* tls, std::string version)
    // The loop only moves bytes, so one is enough.
    : context_(context), version_(std::move(version)), sockets_(1, context.capacity, tls) {}

Server::~Server() {
  // Side by side, since a gRPC connection lasts until gRPC closes it.
  const std::jthread stop_grpc([this] {
    if (grpc_) grpc_->Stop();
  });
  sockets_.Stop();
}

Result<http::Address> Server::ServeGrpc(const http::Address& address) {
  grpc_ = GrpcServer::Start(context_.capacity, pool_, GrpcRoutes(context_, version_),
                            CountRefusals(context_.monitor));
  return sockets_.Relay(address, [this](int descriptor) { grpc_->Adopt(descriptor); });
}

Result<http::Address> Server::ServeHttp(const http::Address& address) {
  return sockets_.Listen(
      address, ServeOnPool(pool_, HttpRoutes(context_, version_), CountRefusals(context_.monitor)));
}

}  // namespace sheaf::frames

#include "frames/server.h"

namespace sheaf::frames {

Server::Server(store::Store& store, ServiceOptions options)
    : store_(store), options_(std::move(options)) {}

Server::~Server() {
  // Side by side, so that neither accepts calls while the other waits for its last.
  const std::jthread stop_grpc([this] { grpc_.reset(); });
  if (http_) http_->Stop();
}

Result<http::Address> Server::ServeGrpc(const http::Address& address) {
  SHEAF_ASSIGN(grpc_, GrpcServer::Start(address.Text(), pool_, GrpcRoutes(store_, options_)));
  return http::Address{address.ip, grpc_->port(), address.is_loopback};
}

Result<http::Address> Server::ServeHttp(const http::Address& address) {
  // The loop only moves bytes, so one is enough.
  auto server = std::make_unique<http::Server>(1);
  SHEAF_ASSIGN(http::Address bound,
               server->Listen(address, ServeOnPool(pool_, HttpRoutes(store_, options_))));
  server->Start();
  http_ = std::move(server);
  return bound;
}

}  // namespace sheaf::frames

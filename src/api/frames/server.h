#pragma once

#include <memory>

#include "api/frames/transport/routes.h"
#include "http/server.h"

namespace sheaf::frames {

// The Frames service, on threads of its own.
class Server {
 public:
  // `tls` is null for plain text, and must outlive it.
  Server(const serve::Context& context, const http::Tls* tls, std::string version);
  // Accepts no more, and waits for the calls that have begun. A client that has stopped sending or
  // reading gets limits::kShutdownStallTimeout.
  ~Server();

  // Call each at most once, before Start. It returns the address with the port that it got.
  Result<http::Address> ServeGrpc(const http::Address& address);
  Result<http::Address> ServeHttp(const http::Address& address);
  void Start() { sockets_.Start(); }

 private:
  const serve::Context context_;
  const std::string version_;
  http::Server sockets_;  // Outlives the pool, whose threads post to its loop.
  CallPool pool_;
  std::unique_ptr<GrpcServer> grpc_;
};

}  // namespace sheaf::frames

#pragma once

#include <memory>

#include "base/limits.h"
#include "frames/routes.h"
#include "http/server.h"

namespace sheaf::frames {

// The Frames service, on threads of its own.
class Server {
 public:
  // `store` must outlive it.
  Server(store::Store& store, ServiceOptions options);
  // Accepts no more, and waits for the calls that have begun. A client that has stopped sending or
  // reading gets limits::kShutdownPatience.
  ~Server();

  // Call each at most once. It serves at once, and returns the address with the port that it got.
  Result<http::Address> ServeGrpc(const http::Address& address);
  Result<http::Address> ServeHttp(const http::Address& address);

 private:
  store::Store& store_;
  const ServiceOptions options_;
  std::unique_ptr<http::Server> http_;  // Outlives the pool, whose threads post to its loop.
  ThreadPool pool_{limits::kFramesCalls};
  std::unique_ptr<GrpcServer> grpc_;
};

}  // namespace sheaf::frames

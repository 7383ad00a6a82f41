#pragma once

#include "frames/grpc_server.h"
#include "frames/http_call.h"
#include "store/store.h"

// The Frames service on each of its transports.
namespace sheaf::frames {

struct ServiceOptions {
  std::string access_key;          // Empty to accept any.
  std::string version = "0.13.0";  // What clients are told, and compare with their own.
};

// `store` must outlive the handlers.
GrpcServer::Handler GrpcRoutes(store::Store& store, const ServiceOptions& options);
HttpCallHandler HttpRoutes(store::Store& store, const ServiceOptions& options);

}  // namespace sheaf::frames

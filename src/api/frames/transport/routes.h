#pragma once

#include "api/frames/transport/grpc_server.h"
#include "api/frames/transport/http_call.h"
#include "serve/context.h"

// The Frames service on each of its transports.
namespace sheaf::frames {

// What clients are told by default, and compare with their own.
inline constexpr std::string_view kVersion = "0.13.0";

// What the metrics call a request that names no function.
inline constexpr std::string_view kUnknownFunction = "Unknown";

GrpcServer::Handler GrpcRoutes(const serve::Context& context, std::string version);
HttpCallHandler HttpRoutes(const serve::Context& context, std::string version);

}  // namespace sheaf::frames

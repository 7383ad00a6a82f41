#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/thread_pool.h"

// Plain-text gRPC with messages as bytes. It knows nothing of Frames.
namespace sheaf::frames {

// One call, as the thread that serves it sees it. Both directions wait for the client, and fail
// if it has gone or stays silent for limits::kIdleConnection.
class GrpcCall {
 public:
  virtual ~GrpcCall() = default;

  // Such as "/pb.Frames/Read".
  virtual std::string_view method() const = 0;
  virtual std::string_view user_agent() const = 0;

  // Nullopt after the last message. The bytes last until the next call.
  virtual Result<std::optional<std::string_view>> Receive() = 0;
  virtual Status Send(std::string_view message) = 0;
};

class GrpcServer {
 public:
  // Runs on the pool. Its outcome becomes the call's status, which is never UNAVAILABLE: clients
  // repeat a call after that one, even if they have used up its stream of messages.
  using Handler = std::function<Status(GrpcCall&)>;

  // Serves on `address`, an IP address and a port. `pool` must outlive the server.
  static Result<std::unique_ptr<GrpcServer>> Start(const std::string& address, ThreadPool& pool,
                                                   Handler handler);
  // Accepts no more, gives the calls that have begun limits::kShutdownPatience to end, and cancels
  // the rest.
  virtual ~GrpcServer() = default;

  virtual std::uint16_t port() const = 0;
};

}  // namespace sheaf::frames

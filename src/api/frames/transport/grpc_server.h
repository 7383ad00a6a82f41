#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/frames/call.h"
#include "api/frames/transport/call_pool.h"
#include "base/result.h"
#include "http/capacity.h"

// gRPC with messages as bytes, on sockets that another has accepted. It knows nothing of Frames.
namespace sheaf::frames {

// One call, as the thread that serves it sees it. Both directions wait for the client, and fail
// if it has gone or keeps them waiting past the limits.
class GrpcCall : public Call {
 public:
  // Such as "/pb.Frames/Read".
  virtual std::string_view method() const = 0;
  // `name` is in lower case.
  virtual std::optional<std::string_view> Header(std::string_view name) const = 0;

  // Nullopt after the last message. The bytes last until the next call.
  virtual Result<std::optional<std::string_view>> Receive() = 0;
  virtual Status Send(std::string_view message) = 0;
};

class GrpcServer {
 public:
  // Runs on the pool. Its outcome becomes the call's status, which is never UNAVAILABLE: clients
  // repeat a call after that one, even if they have used up its stream of messages.
  using Handler = std::function<Status(GrpcCall&)>;

  // `capacity` and `pool` must outlive the server.
  static std::unique_ptr<GrpcServer> Start(http::Capacity& capacity, CallPool& pool,
                                           Handler handler, RefusalCounter count);
  virtual ~GrpcServer() = default;

  // Serves a connected, non-blocking socket, and closes it in the end. Safe from any thread.
  virtual void Adopt(int descriptor) = 0;
  // Accepts no more, waits for the calls that have begun, and closes the sockets. An authenticated
  // client gets limits::kShutdownStallTimeout for each message, and any other for its whole call.
  // Call it once, before the destructor.
  virtual void Stop() = 0;
};

}  // namespace sheaf::frames

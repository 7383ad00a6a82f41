#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/cancellation.h"
#include "base/result.h"
#include "http/capacity.h"
#include "http/message.h"

// A connection and its handler take turns. Each call of the Handler gives it the turn, and it gives
// the turn back by calling one of the Exchange's methods, then or later, on the loop's thread, and
// touching nothing afterwards. While the handler has the turn, the connection does nothing and
// stays alive, so another thread may use the request and the response. While the connection has
// the turn, it may end, which destroys the handler.
namespace sheaf::http {

// An event loop: one thread that serves many connections, and so must never wait.
class Loop {
 public:
  virtual ~Loop() = default;

  // From 0 to the server's number of threads less one.
  virtual std::size_t index() const = 0;
  // Runs `task` on the loop's thread, after the work that is ready now. Safe from any thread.
  virtual void Post(std::function<void()> task) = 0;
};

// All of it starts afresh with each request.
struct RequestState {
  explicit RequestState(Capacity& capacity) : memory(capacity) {}

  Request request;
  Response response;
  // The connection counts the bodies in it. A handler may ask for room beforehand.
  MemoryShare memory;
  // Raised, even while the handler has the turn, if the client leaves or the turn lasts too long.
  Cancellation cancellation;
  // Set it for a trusted client whose bytes may come or go at a pipe's pace. Only the idle timeout
  // then applies.
  bool streams = false;
};

class Exchange : public RequestState {
 public:
  using RequestState::RequestState;
  virtual ~Exchange() = default;

  virtual Loop& loop() = 0;

  // Calls OnBody once `request.body` holds at least `bytes`, or is complete.
  virtual void ReadBody(std::size_t bytes) = 0;

  // What ends a suspension.
  enum class Resumption : std::uint8_t {
    kWoken,
    kLast,  // The deadline has come, the server is stopping, or the client has left or sent more.
  };
  // Waits without a thread, and then calls `then`. Any thread may wake it, while the loop lasts,
  // by the function that it returns. The connection stays alive, and no timeout counts the wait.
  virtual std::function<void()> Suspend(std::chrono::steady_clock::time_point deadline,
                                        std::function<void(Resumption)> then) = 0;

  // Sends the whole response, and goes on to the next request.
  virtual void Send() = 0;

  // Sends the header for a body of `length` bytes, or a chunked one, with `response.body` as its
  // first part. Unless that part is the `last`, it empties `response.body` and calls OnPartSent.
  virtual void SendFirstPart(std::optional<std::uint64_t> length, bool last) = 0;
  virtual void SendPart(bool last) = 0;

  // Drops the connection, which tells a client that a reply in parts is incomplete.
  virtual void Abort() = 0;
};

// Serves the requests of one connection, one after another.
class Handler {
 public:
  virtual ~Handler() = default;

  // A request's header has arrived, and perhaps some or all of its body.
  virtual void OnHeader() = 0;
  virtual void OnBody() = 0;
  virtual void OnPartSent() = 0;
  // What arrived is not HTTP, is past a limit, or finds the server full. The connection ends after
  // the response.
  virtual void OnBadRequest(const Error& error) = 0;
};

// Called on a loop's thread for each new connection.
using HandlerFactory = std::function<std::unique_ptr<Handler>(Exchange&)>;

}  // namespace sheaf::http

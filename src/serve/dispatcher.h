#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "http/handler.h"
#include "serve/context.h"

// Serves a protocol on HTTP. A request runs on its connection's event loop if it can, and otherwise
// on a worker. Either way, its reply waits until what it did and saw is durable.
namespace sheaf::serve {

// What a connection's requests mean and how far each has come, apart from threads and sockets.
class RequestRunner {
 public:
  // What the connection does next.
  struct Next {
    enum class Action : std::uint8_t { kReadBody, kSend, kSendFirstPart, kSendPart, kAbort, kWait };

    Action action = Action::kSend;
    // To read, or the length of the whole reply if that is known.
    std::optional<std::uint64_t> bytes;
    bool last = true;
  };

  // What a request waits for, without a thread, before its next step.
  struct Wait {
    engine::Watch& watch;
    Monitor::Time deadline;
  };

  // Where a step that needs a worker waits for it.
  struct Placement {
    WorkerPool pool = WorkerPool::kShort;
    std::string_view table;
    bool has_begun = false;  // A request that has begun is never refused for lack of room.
  };

  virtual ~RequestRunner() = default;

  // Decides from the header alone. Nullopt if the request is ready for `Step`.
  virtual std::optional<Next> Begin() = 0;
  // Goes as far as it can with the body so far. Nullopt if it needs a turn on a worker: it would
  // have had to wait on a loop, or has used up its turn.
  virtual std::optional<Next> Step(Workspace& workspace) = 0;
  // For after a step that returned nullopt.
  virtual Placement placement() const = 0;
  // For after a step that returned kWait.
  virtual Wait wait() const = 0;
  // Ends that wait. After the last, no step may ask for another. Nullopt if `Step` can go on.
  virtual std::optional<Next> Resume(bool is_last) = 0;
  virtual Next Refuse(const Error& error) = 0;
  // Counts the request, and forgets it. It has been answered unless it `is_abandoned`.
  virtual void End(Monitor::Time started, bool is_abandoned) = 0;
};

// Called on a loop's thread for each new connection.
using RunnerFactory = std::function<std::unique_ptr<RequestRunner>(http::RequestState&)>;

// For a server with `loops` event loops, as the context's runtime has.
http::HandlerFactory Dispatch(const Context& context, std::size_t loops, RunnerFactory make_runner);

}  // namespace sheaf::serve

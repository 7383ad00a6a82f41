#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/json.h"
#include "serve/scheduler.h"
#include "serve/working_memory.h"
#include "store/store.h"

// Where the requests of every protocol run. dispatcher.h puts it behind an HTTP port.
namespace sheaf::serve {

// Each kind of request has workers of its own, so that one kind cannot keep another waiting.
enum class WorkerPool : std::uint8_t {
  kShort,
  kScans,
  kStreams,  // Calls that wait for their clients as they go.
  kReports,  // Metrics, which matter most when the others are busy.
};

// What one thread needs to serve requests. It is reused from one to the next.
struct Workspace {
  Workspace(store::Store& store, engine::SessionMode mode, WaitObserver* waits, std::size_t index)
      : index(index), session(store, mode, waits) {}

  // Below Runtime::workspaces. A protocol finds what it keeps for the thread by this.
  const std::size_t index;
  std::optional<WorkingMemory::Reservation> memory;
  store::Session session;
  JsonParser parser;
};

// Safe to use from any thread.
class Runtime {
 public:
  // For a server with `loops` event loops. Large items get `working_bytes` of memory.
  Runtime(store::Store& store, std::size_t loops, std::size_t working_bytes);

  std::size_t workspaces() const { return workspaces_.size(); }

  // The workspace of an event loop, whose session never waits. For that loop's thread alone.
  Workspace& OnLoop(std::size_t loop) { return *workspaces_[loop]; }

  // kUnavailable if too many requests wait for this table already.
  Status HasRoom(WorkerPool pool, std::string_view table);
  // Runs `task` on a worker, in its table's turn.
  void Submit(WorkerPool pool, std::string_view table, std::function<void(Workspace&)> task);
  // The same for a caller that waits. It returns once all that `work` did and saw is durable.
  Status Run(WorkerPool pool, std::string_view table, const Cancellation& cancellation,
             absl::FunctionRef<Status(store::Session&)> work);

 private:
  struct Pool {
    Pool(const Scheduler::Limits& limits, std::size_t first_workspace)
        : first_workspace(first_workspace), scheduler(limits) {}

    const std::size_t first_workspace;
    Scheduler scheduler;
  };

  store::Store& store_;
  WorkingMemory memory_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;  // A worker makes its own when it starts.
  std::deque<Pool> pools_;                              // In the order of WorkerPool.
};

}  // namespace sheaf::serve

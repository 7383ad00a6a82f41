#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "engine/engine.h"

namespace sheaf::engine::mongo {

inline Failure Busy() {
  return Fail(Code::kUnavailable, "the row group was busy for too long; try again");
}

struct Request {
  std::vector<std::string_view> groups;  // Sorted and distinct.
  absl::FunctionRef<Status(Transaction&)> body;
  Status outcome;
};

// Keeps this server's transactions from conflicting with one another. Requests for the same groups
// wait their turn and then go as one batch, so a hot group makes batches and not retries.
class GroupQueue {
 public:
  // Sets the outcomes. The first request names every group that the others do.
  using Executor = absl::FunctionRef<void(std::span<Request* const> batch)>;

  // Returns once `request` has its outcome, from this thread's `execute` or from another's.
  void Run(Request& request, WaitObserver* waits, Executor execute);

 private:
  struct Waiter {
    Request& request;
    enum class State : std::uint8_t { kQueued, kLeading, kFollowing, kDone } state = State::kQueued;
    std::vector<Waiter*> followers;
    std::condition_variable wake;
  };

  void Dispatch();

  std::mutex mutex_;
  std::list<Waiter*> queue_;
  std::set<std::string_view> busy_;
};

}  // namespace sheaf::engine::mongo

#include "serve/runtime.h"

#include <algorithm>
#include <future>

#include "base/thread_pool.h"

namespace sheaf::serve {

Runtime::Runtime(store::Store& store, std::size_t loops, std::size_t working_bytes)
    : store_(store), memory_(working_bytes) {
  for (std::size_t i = 0; i < loops; ++i) {
    workspaces_.push_back(
        std::make_unique<Workspace>(store, engine::SessionMode::kNonBlocking, nullptr, i));
  }
  // There are many more turns than cores, as most requests wait for the disk or the network.
  const std::size_t scans = std::max<std::size_t>(32, 2 * UsableCpus());
  const Scheduler::Limits pools[] = {
      {.turns = 64, .threads = 1024, .queued_per_table = limits::kWaitingRequests},
      {.turns = scans, .threads = 8 * scans, .queued_per_table = limits::kWaitingScans},
      {.turns = limits::kFramesCalls,
       .threads = 8 * limits::kFramesCalls,
       .queued_per_table = limits::kWaitingFramesCalls / 2},
      {.turns = 1, .threads = 1, .queued_per_table = limits::kWaitingScans}};
  for (const Scheduler::Limits& limits : pools) {
    pools_.emplace_back(limits, workspaces_.size());
    workspaces_.resize(workspaces_.size() + limits.threads);
  }
}

Status Runtime::HasRoom(WorkerPool pool, std::string_view table) {
  return pools_[static_cast<std::size_t>(pool)].scheduler.HasRoom(table);
}

void Runtime::Submit(WorkerPool kind, std::string_view table,
                     std::function<void(Workspace&)> task) {
  Pool& pool = pools_[static_cast<std::size_t>(kind)];
  pool.scheduler.Submit(table, [this, &pool, task = std::move(task)](std::size_t thread) {
    const std::size_t index = pool.first_workspace + thread;
    std::unique_ptr<Workspace>& workspace = workspaces_[index];
    if (!workspace) {
      workspace = std::make_unique<Workspace>(store_, engine::SessionMode::kBlocking,
                                              &pool.scheduler, index);
      workspace->memory.emplace(memory_, &pool.scheduler);
    }
    workspace->session.SetMemory(&*workspace->memory);
    task(*workspace);
  });
}

Status Runtime::Run(WorkerPool pool, std::string_view table, const Cancellation& cancellation,
                    absl::FunctionRef<Status(store::Session&)> work) {
  const auto done = std::make_shared<std::promise<Status>>();
  std::future<Status> outcome = done->get_future();
  Submit(pool, table, [done, work, &cancellation](Workspace& workspace) {
    store::Session& session = workspace.session;
    session.SetCancellation(&cancellation);
    Status status = work(session);
    session.SetCancellation(nullptr);
    session.Recycle();
    session.AwaitDurable();
    done->set_value(std::move(status));
  });
  return outcome.get();
}

}  // namespace sheaf::serve

#include "web/service.h"

#include <deque>

#include "base/thread_pool.h"
#include "web/request.h"

namespace sheaf::web {
namespace {

using Next = RequestRunner::Next;

// Many more than there are cores, so that a short request seldom queues behind long scans.
constexpr std::size_t kMostWorkers = 64;

class ConnectionHandler;

// What the connections of one event loop share.
struct LoopState {
  explicit LoopState(store::Store& store) : workspace(store, engine::Pace::kImmediate) {}

  Workspace workspace;
  // The replies of this turn of the loop that wait for the disk, and a ticket that covers them.
  std::vector<ConnectionHandler*> held;
  engine::Ticket ticket = 0;
};

struct Shared {
  store::Store& store;
  const Settings settings;
  std::deque<LoopState> loops;
  std::array<std::unique_ptr<Workspace>, kMostWorkers> worker_workspaces;
  ThreadPool workers{kMostWorkers};
};

class ConnectionHandler final : public http::Handler {
 public:
  ConnectionHandler(Shared& shared, http::Exchange& exchange)
      : shared_(shared),
        exchange_(exchange),
        loop_(exchange.loop()),
        loop_state_(shared.loops[loop_.index()]),
        runner_(shared.settings, shared.store, exchange.request, exchange.response) {}

  void OnHeader() override {
    const std::optional<Next> next = runner_.Begin();
    next ? Finish(*next, 0) : Step();
  }
  void OnBody() override { Step(); }
  void OnPartSent() override { Step(); }
  void OnBadRequest(const Error& error) override { Finish(runner_.Refuse(error), 0); }

 private:
  void Step() {
    const std::optional<Next> next = runner_.Step(loop_state_.workspace);
    const engine::Ticket ticket = loop_state_.workspace.session.TakeTicket();
    if (next) return Finish(*next, ticket);
    shared_.workers.Submit([this](std::size_t thread) { StepOnWorker(thread); });
  }

  void StepOnWorker(std::size_t thread) {
    std::unique_ptr<Workspace>& workspace = shared_.worker_workspaces[thread];
    if (!workspace) workspace = std::make_unique<Workspace>(shared_.store, engine::Pace::kPatient);
    const Next next = runner_.Step(*workspace).value();
    loop_.Post([this, next, ticket = workspace->session.TakeTicket()] { Finish(next, ticket); });
  }

  void Finish(const Next& next, engine::Ticket ticket) {
    next_ = next;
    engine::Engine& engine = shared_.store.engine();
    if (next.action == Next::Action::kReadBody || engine.IsDurable(ticket)) return Proceed();
    // Asking at the end of the turn lets one fsync serve every request that was ready.
    if (loop_state_.held.empty()) {
      loop_.Post([this] { AwaitHeld(); });
    }
    loop_state_.held.push_back(this);
    loop_state_.ticket = std::max(loop_state_.ticket, ticket);
  }

  void AwaitHeld() {
    auto release = [held = std::exchange(loop_state_.held, {})] {
      for (ConnectionHandler* handler : held) handler->Proceed();
    };
    shared_.store.engine().WhenDurable(
        loop_state_.ticket,
        [&loop = loop_, release = std::move(release)]() mutable { loop.Post(std::move(release)); });
  }

  void Proceed() {
    switch (next_.action) {
      case Next::Action::kReadBody: return exchange_.ReadBody(*next_.bytes);
      case Next::Action::kSend: return exchange_.Send();
      case Next::Action::kSendFirstPart: return exchange_.SendFirstPart(next_.bytes, next_.last);
      case Next::Action::kSendPart: return exchange_.SendPart(next_.last);
      case Next::Action::kAbort: return exchange_.Abort();
    }
  }

  Shared& shared_;
  http::Exchange& exchange_;
  http::Loop& loop_;
  LoopState& loop_state_;
  RequestRunner runner_;
  Next next_;
};

}  // namespace

struct Service::State {
  Shared shared;
};

Service::Service(store::Store& store, Settings settings, std::size_t loops)
    : state_(new State{{store, std::move(settings)}}) {
  for (std::size_t i = 0; i < loops; ++i) state_->shared.loops.emplace_back(store);
}

Service::~Service() = default;

http::HandlerFactory Service::handlers() {
  return [this](http::Exchange& exchange) {
    return std::make_unique<ConnectionHandler>(state_->shared, exchange);
  };
}

}  // namespace sheaf::web

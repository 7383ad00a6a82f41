#include "api/v3io/service.h"

#include <deque>

#include "api/v3io/admin/status_pages.h"
#include "api/v3io/request.h"
#include "base/thread_pool.h"

namespace sheaf::v3io {
namespace {

using Next = RequestRunner::Next;
using Time = serve::Monitor::Time;

// Threads for what an event loop cannot do. There are many more than cores, as most only wait.
class Workers {
 public:
  Workers(std::size_t threads, std::size_t most_waiting)
      : most_waiting_(most_waiting), workspaces_(threads), pool_(threads) {}

  Status HasRoom() {
    if (pool_.waiting() < most_waiting_) return {};
    return Fail(Code::kUnavailable, "{} requests of this kind are waiting already; try again",
                most_waiting_);
  }

  template <typename Job>
  void Submit(store::Store& store, Job job) {
    pool_.Submit([this, &store, job](std::size_t thread) {
      std::unique_ptr<Workspace>& workspace = workspaces_[thread];
      if (!workspace)
        workspace = std::make_unique<Workspace>(store, engine::SessionMode::kBlocking);
      job(*workspace);
    });
  }

 private:
  const std::size_t most_waiting_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;
  ThreadPool pool_;
};

class ConnectionHandler;

// What the connections of one event loop share.
struct LoopState {
  explicit LoopState(store::Store& store) : workspace(store, engine::SessionMode::kNonBlocking) {}

  Workspace workspace;
  // The replies of this turn of the loop that wait for the disk, and a ticket that covers them.
  std::vector<ConnectionHandler*> held;
  engine::Ticket ticket = 0;
};

struct Shared {
  const serve::Context context;
  const Settings settings;
  std::vector<serve::RequestStats*> tallies;  // One for each of AllRoutes.
  std::deque<LoopState> loops;
  Workers workers{64, limits::kWaitingRequests};
  Workers scanners{std::max<std::size_t>(32, 2 * UsableCpus()), limits::kWaitingScans};
  Workers reporters{1, limits::kWaitingScans};  // Metrics matter most when the others are busy.
  const std::jthread health = WatchHealth(context);

  Workers& WorkersFor(const Route& route) {
    if (&route == &RouteOf(Plain::kMetrics)) return reporters;
    return route.Has(Route::kScans) ? scanners : workers;
  }
};

class ConnectionHandler final : public http::Handler {
 public:
  ConnectionHandler(Shared& shared, http::Exchange& exchange)
      : shared_(shared),
        exchange_(exchange),
        loop_(exchange.loop()),
        loop_state_(shared.loops[loop_.index()]),
        runner_(shared.settings, shared.context, exchange) {}

  // Its client left or stalled in the middle of a request.
  ~ConnectionHandler() override {
    if (started_) Record(Code::kUnavailable);
  }

  void OnHeader() override {
    started_ = std::chrono::steady_clock::now();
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
    Workers& workers = shared_.WorkersFor(runner_.route());
    if (!runner_.is_sending()) {
      if (const Status room = workers.HasRoom(); !room) return OnBadRequest(room.error());
    }
    workers.Submit(shared_.context.store,
                   [this](Workspace& workspace) { StepOnWorker(workspace); });
  }

  void StepOnWorker(Workspace& workspace) {
    const Next next = runner_.StepPatiently(workspace);
    loop_.Post([this, next, ticket = workspace.session.TakeTicket()] { Finish(next, ticket); });
  }

  void Finish(const Next& next, engine::Ticket ticket) {
    next_ = next;
    engine::Engine& engine = shared_.context.store.engine();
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
    shared_.context.store.engine().WhenDurable(
        loop_state_.ticket,
        [&loop = loop_, release = std::move(release)]() mutable { loop.Post(std::move(release)); });
  }

  void Record(std::optional<Code> error) {
    const Time started = started_ ? *started_ : std::chrono::steady_clock::now();
    shared_.context.monitor.Record(*shared_.tallies[&runner_.route() - AllRoutes().data()],
                                   {started, error, runner_.path(), runner_.key_name()});
    started_.reset();
    runner_.End();
  }

  void Proceed() {
    if (next_.action != Next::Action::kReadBody && next_.last) Record(runner_.error());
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
  std::optional<Time> started_;  // None until a whole header has arrived.
};

}  // namespace

struct Service::State {
  Shared shared;
};

Service::Service(const serve::Context& context, Settings settings, std::size_t loops)
    : state_(new State{{context, settings}}) {
  for (const Route& route : AllRoutes()) {
    state_->shared.tallies.push_back(&context.monitor.StatsOf("web", route.name));
  }
  for (std::size_t i = 0; i < loops; ++i) state_->shared.loops.emplace_back(context.store);
}

Service::~Service() = default;

http::HandlerFactory Service::handlers() {
  return [this](http::Exchange& exchange) {
    return std::make_unique<ConnectionHandler>(state_->shared, exchange);
  };
}

}  // namespace sheaf::v3io

#include "serve/dispatcher.h"

#include <algorithm>
#include <vector>

#include "base/short_requests.h"

namespace sheaf::serve {
namespace {

using Next = RequestRunner::Next;

class ConnectionHandler;

// The replies of one turn of a loop that wait for the disk, and a ticket that covers them.
struct alignas(64) HeldReplies {
  std::vector<ConnectionHandler*> handlers;
  engine::Ticket ticket = 0;
};

class ConnectionHandler final : public http::Handler {
 public:
  ConnectionHandler(const Context& context, http::Exchange& exchange, HeldReplies& held,
                    std::unique_ptr<RequestRunner> runner)
      : engine_(context.store.engine()),
        runtime_(context.runtime),
        monitor_(context.monitor),
        exchange_(exchange),
        loop_(exchange.loop()),
        workspace_(runtime_.OnLoop(loop_.index())),
        held_(held),
        runner_(std::move(runner)) {}

  // Its client left or stalled in the middle of a request.
  ~ConnectionHandler() override {
    if (started_) runner_->End(*started_, /*is_abandoned=*/true);
  }

  void OnHeader() override {
    started_ = std::chrono::steady_clock::now();
    if (const std::optional<Next> next = runner_->Begin()) {
      Finish(*next);
    } else {
      StepOnLoop();
    }
  }
  void OnBody() override { StepOnLoop(); }
  void OnPartSent() override { StepOnLoop(); }
  void OnBadRequest(const Error& error) override { Finish(runner_->Refuse(error)); }

 private:
  std::optional<Next> Step(Workspace& workspace) {
    store::Session& session = workspace.session;
    session.SetCancellation(&exchange_.cancellation);
    const std::optional<Next> next = runner_->Step(workspace);
    session.SetCancellation(nullptr);
    session.Recycle();
    ticket_ = std::max(ticket_, session.TakeTicket());
    return next;
  }

  void StepOnLoop() {
    if (const std::optional<Next> next = Step(workspace_)) {
      if (next->action == Next::Action::kSend) short_requests.Note(*started_);
      Finish(*next);
      return;
    }
    const RequestRunner::Placement placement = runner_->placement();
    const Status room =
        placement.has_begun ? Status() : runtime_.HasRoom(placement.pool, placement.table);
    if (room) {
      StepOnWorker(placement);
    } else {
      OnBadRequest(room.error());
    }
  }

  void StepOnWorker(const RequestRunner::Placement& placement) {
    runtime_.Submit(placement.pool, placement.table, [this](Workspace& workspace) {
      if (const std::optional<Next> next = Step(workspace)) {
        loop_.Post([this, next] { Finish(*next); });
      } else {
        StepOnWorker(runner_->placement());
      }
    });
  }

  void Finish(const Next& next) {
    if (next.action == Next::Action::kWait) return Suspend();
    next_ = next;
    if (next.action == Next::Action::kReadBody || engine_.IsDurable(ticket_)) {
      Proceed();
      return;
    }
    // Asking at the end of the turn lets one fsync serve every request that was ready.
    if (held_.handlers.empty()) {
      loop_.Post([this] { AwaitHeld(); });
    }
    held_.handlers.push_back(this);
    held_.ticket = std::max(held_.ticket, ticket_);
  }

  void Suspend() {
    using Resumption = http::Exchange::Resumption;
    const RequestRunner::Wait wait = runner_->wait();
    const auto resume = [this, since = std::chrono::steady_clock::now()](Resumption why) {
      --monitor_.waiting_requests;
      // A request that asked to wait is not slow.
      *started_ += std::chrono::steady_clock::now() - since;
      if (const std::optional<Next> next = runner_->Resume(why == Resumption::kLast)) {
        Finish(*next);
      } else {
        StepOnLoop();
      }
    };
    ++monitor_.waiting_requests;
    wait.watch.WhenFired(exchange_.Suspend(wait.deadline, resume));
  }

  void AwaitHeld() {
    auto release = [handlers = std::exchange(held_.handlers, {})] {
      for (ConnectionHandler* handler : handlers) handler->Proceed();
    };
    engine_.WhenDurable(held_.ticket, [&loop = loop_, release = std::move(release)]() mutable {
      loop.Post(std::move(release));
    });
  }

  void Proceed() {
    if (next_.action != Next::Action::kReadBody && next_.last) {
      runner_->End(started_ ? *started_ : std::chrono::steady_clock::now(), /*is_abandoned=*/false);
      started_.reset();
    }
    switch (next_.action) {
      case Next::Action::kReadBody: return exchange_.ReadBody(*next_.bytes);
      case Next::Action::kSend: return exchange_.Send();
      case Next::Action::kSendFirstPart: return exchange_.SendFirstPart(next_.bytes, next_.last);
      case Next::Action::kSendPart: return exchange_.SendPart(next_.last);
      case Next::Action::kWait:
      case Next::Action::kAbort: return exchange_.Abort();
    }
  }

  engine::Engine& engine_;
  Runtime& runtime_;
  Monitor& monitor_;
  http::Exchange& exchange_;
  http::Loop& loop_;
  Workspace& workspace_;
  HeldReplies& held_;
  const std::unique_ptr<RequestRunner> runner_;
  Next next_;
  engine::Ticket ticket_ = 0;             // Covers every step so far.
  std::optional<Monitor::Time> started_;  // None until a whole header has arrived.
};

}  // namespace

http::HandlerFactory Dispatch(const Context& context, std::size_t loops,
                              RunnerFactory make_runner) {
  return [context, make_runner = std::move(make_runner),
          held = std::make_shared<std::vector<HeldReplies>>(loops)](http::Exchange& exchange) {
    return std::make_unique<ConnectionHandler>(context, exchange, (*held)[exchange.loop().index()],
                                               make_runner(exchange));
  };
}

}  // namespace sheaf::serve

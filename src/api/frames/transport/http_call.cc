#include "api/frames/transport/http_call.h"

#include "base/limits.h"

namespace sheaf::frames {
namespace {

constexpr std::size_t kDiscardBytes = limits::kMiB;

// Where a worker waits for its turn. It outlives the connection.
class Turn {
 public:
  // For the worker: posts `step`, and waits until the connection has taken it, unless the call is
  // refused already. False if the worker has lost the connection for good.
  bool Lend(http::Loop& loop, std::function<void()> step) {
    std::unique_lock lock(mutex_);
    if (refusal_) return true;
    holder_ = Holder::kConnection;
    loop.Post(std::move(step));
    changed_.wait(lock, [this] { return holder_ != Holder::kConnection; });
    return holder_ == Holder::kWorker;
  }

  // For the connection. False if no worker waits.
  bool Return(std::optional<Error> refusal = {}) {
    return Release(Holder::kWorker, std::move(refusal));
  }
  // A worker that waits gives up the connection, and one that does not meets the refusal next.
  void End(Error refusal) { Release(Holder::kNobody, std::move(refusal)); }

  Status refusal() {
    const std::lock_guard lock(mutex_);
    return refusal_ ? Fail(*refusal_) : Status();
  }

 private:
  enum class Holder : std::uint8_t { kWorker, kConnection, kNobody };

  bool Release(Holder holder, std::optional<Error> refusal) {
    const std::lock_guard lock(mutex_);
    if (!refusal_) refusal_ = std::move(refusal);
    if (holder_ != Holder::kConnection) return false;
    holder_ = holder;
    changed_.notify_one();
    return true;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Holder holder_ = Holder::kWorker;
  std::optional<Error> refusal_;
};

// Has the connection's turn, except inside LetConnection, for as long as `connected_`.
class PooledCall final : public HttpCall {
 public:
  PooledCall(http::Exchange& exchange, Turn& turn, CallPool& pool, CallPool::Place place)
      : exchange_(exchange), turn_(turn), pool_(pool), place_(place) {
    std::string body = std::exchange(exchange.request.body, {});
    header_ = exchange.request;
    exchange.request.body = std::move(body);
  }

  const http::Request& request() const override { return header_; }
  const Cancellation& cancellation() const override { return exchange_.cancellation; }

  Status MarkAuthenticated() override {
    SHEAF_TRY(pool_.Keep(place_));
    exchange_.memory.SetUnauthenticated(false);
    exchange_.streams = is_authenticated_ = true;
    return {};
  }

  Result<std::string_view> Receive(std::size_t bytes) override {
    SHEAF_TRY(turn_.refusal());
    std::string& body = exchange_.request.body;
    if (body.size() - taken_ < bytes && !exchange_.request.body_complete) {
      body.erase(0, std::exchange(taken_, 0));
      SHEAF_TRY(LetConnection([&exchange = exchange_, bytes] { exchange.ReadBody(bytes); }));
    }
    const std::string_view received = std::string_view(body).substr(taken_, bytes);
    taken_ += received.size();
    return received;
  }

  Status Send(std::string_view part) override {
    SHEAF_TRY(turn_.refusal());
    exchange_.response.body = part;
    return LetConnection([&exchange = exchange_, first = !std::exchange(sending_, true)] {
      if (!first) return exchange.SendPart(false);
      exchange.response.AddHeader("Content-Type", "application/octet-stream");
      exchange.SendFirstPart(std::nullopt, false);
    });
  }

  void Finish(http::Response response) {
    while (is_authenticated_ && !Receive(kDiscardBytes).value_or("").empty()) continue;
    if (!connected_) return;
    exchange_.response = std::move(response);
    exchange_.loop().Post([&exchange = exchange_, sending = sending_] {
      if (sending) {
        exchange.SendPart(true);
      } else {
        exchange.Send();
      }
    });
  }

 private:
  Status LetConnection(std::function<void()> step) {
    connected_ = turn_.Lend(exchange_.loop(), std::move(step));
    return turn_.refusal();
  }

  http::Exchange& exchange_;
  Turn& turn_;
  CallPool& pool_;
  const CallPool::Place place_;
  http::Request header_;
  std::size_t taken_ = 0;  // How much of the request's buffer was handed out.
  bool is_authenticated_ = false;
  bool sending_ = false;
  bool connected_ = true;
};

class PoolHandler final : public http::Handler {
 public:
  PoolHandler(http::Exchange& exchange, CallPool& pool, HttpCallHandler handler,
              RefusalCounter count)
      : exchange_(exchange), pool_(pool), handler_(std::move(handler)), count_(std::move(count)) {}
  ~PoolHandler() override { turn_->End({Code::kUnavailable, "the connection has ended"}); }

  void OnHeader() override {
    turn_ = std::make_shared<Turn>();
    exchange_.memory.SetUnauthenticated(true);
    const Status begun = pool_.Submit(
        [&exchange = exchange_, &pool = pool_, turn = turn_,
         handler = handler_](CallPool::Place place) {
          PooledCall call(exchange, *turn, pool, place);
          call.Finish(handler(call));
        },
        [turn = turn_](const Error& error) { turn->End(error); });
    if (!begun) OnBadRequest(begun.error());
  }

  void OnBody() override {
    if (!turn_->Return()) Refuse(turn_->refusal().error());
  }
  void OnPartSent() override { turn_->Return(); }

  // Only the worker knows what the call has done so far, so it answers if it can.
  void OnBadRequest(const Error& error) override {
    if (turn_->Return(error)) return;
    count_(error);
    Refuse(error);
  }

 private:
  void Refuse(const Error& error) {
    exchange_.response = Refusal(error);
    exchange_.Send();
  }

  http::Exchange& exchange_;
  CallPool& pool_;
  const HttpCallHandler handler_;
  const RefusalCounter count_;
  std::shared_ptr<Turn> turn_ = std::make_shared<Turn>();
};

}  // namespace

http::Response Refusal(const Error& error) {
  http::Response response{.status = 400, .body = error.detail};
  if (error.code == Code::kUnauthenticated) response.status = 401;
  if (error.code == Code::kTooLarge) response.status = 413;
  if (error.code == Code::kUnavailable) response.status = 503;
  response.AddHeader("Content-Type", "text/plain; charset=utf-8");
  return response;
}

http::HandlerFactory ServeOnPool(CallPool& pool, HttpCallHandler handler, RefusalCounter count) {
  return [&pool, handler = std::move(handler), count = std::move(count)](http::Exchange& exchange) {
    return std::make_unique<PoolHandler>(exchange, pool, handler, count);
  };
}

}  // namespace sheaf::frames

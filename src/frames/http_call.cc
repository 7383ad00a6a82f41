#include "frames/http_call.h"

#include "base/limits.h"

namespace sheaf::frames {
namespace {

constexpr std::size_t kDiscardBytes = limits::kMiB;

// Where a worker waits for its turn. It outlives the connection.
class Turn {
 public:
  enum class Holder : std::uint8_t { kWorker, kConnection, kNobody };

  void GiveTo(Holder holder) {
    const std::lock_guard lock(mutex_);
    holder_ = holder;
    changed_.notify_one();
  }

  // False if the connection has ended instead.
  bool Await() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return holder_ != Holder::kConnection; });
    return holder_ == Holder::kWorker;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Holder holder_ = Holder::kWorker;
};

// Has the connection's turn, except inside LetConnection, for as long as `connected_`.
class PooledCall final : public HttpCall {
 public:
  PooledCall(http::Exchange& exchange, Turn& turn) : exchange_(exchange), turn_(turn) {
    std::string body = std::exchange(exchange.request.body, {});
    header_ = exchange.request;
    exchange.request.body = std::move(body);
  }

  const http::Request& request() const override { return header_; }
  const Cancellation& cancellation() const override { return exchange_.cancellation; }
  void Trust() override { exchange_.streams = true; }

  Result<std::string_view> Receive(std::size_t bytes) override {
    SHEAF_TRY(Connected());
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
    SHEAF_TRY(Connected());
    exchange_.response.body = part;
    return LetConnection([&exchange = exchange_, first = !std::exchange(sending_, true)] {
      if (!first) return exchange.SendPart(false);
      exchange.response.AddHeader("Content-Type", "application/octet-stream");
      exchange.SendFirstPart(std::nullopt, false);
    });
  }

  void Finish(http::Response response) {
    while (true) {
      const auto rest = Receive(kDiscardBytes);
      if (!rest) return;
      if (rest->empty()) break;
    }
    exchange_.response = std::move(response);
    exchange_.loop().Post([&exchange = exchange_, sending = sending_] {
      sending ? exchange.SendPart(true) : exchange.Send();
    });
  }

 private:
  Status Connected() const {
    return connected_ ? Status() : Fail(Code::kUnavailable, "the connection has ended");
  }

  Status LetConnection(std::function<void()> step) {
    turn_.GiveTo(Turn::Holder::kConnection);
    exchange_.loop().Post(std::move(step));
    connected_ = turn_.Await();
    return Connected();
  }

  http::Exchange& exchange_;
  Turn& turn_;
  http::Request header_;
  std::size_t taken_ = 0;  // How much of the request's buffer was handed out.
  bool sending_ = false;
  bool connected_ = true;
};

class PoolHandler final : public http::Handler {
 public:
  PoolHandler(http::Exchange& exchange, CallPool& pool, HttpCallHandler handler)
      : exchange_(exchange), pool_(pool), handler_(std::move(handler)) {}
  ~PoolHandler() override { Abandon(); }

  void OnHeader() override {
    turn_ = std::make_shared<Turn>();
    const Status begun = pool_.Submit([&exchange = exchange_, turn = turn_, handler = handler_] {
      PooledCall call(exchange, *turn);
      call.Finish(handler(call));
    });
    if (!begun) OnBadRequest(begun.error());
  }

  void OnBody() override { turn_->GiveTo(Turn::Holder::kWorker); }
  void OnPartSent() override { turn_->GiveTo(Turn::Holder::kWorker); }

  void OnBadRequest(const Error& error) override {
    Abandon();
    exchange_.response = Refusal(error);
    exchange_.Send();
  }

 private:
  void Abandon() {
    if (turn_) turn_->GiveTo(Turn::Holder::kNobody);
  }

  http::Exchange& exchange_;
  CallPool& pool_;
  const HttpCallHandler handler_;
  std::shared_ptr<Turn> turn_;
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

http::HandlerFactory ServeOnPool(CallPool& pool, HttpCallHandler handler) {
  return [&pool, handler = std::move(handler)](http::Exchange& exchange) {
    return std::make_unique<PoolHandler>(exchange, pool, handler);
  };
}

}  // namespace sheaf::frames

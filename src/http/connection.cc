#include "http/connection.h"

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "http/request_parser.h"

namespace sheaf::http {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using namespace std::literals;

constexpr std::size_t kSmallInputBytes = 4 * limits::kKiB;
constexpr std::size_t kLargeInputBytes = 256 * limits::kKiB;
static_assert(kLargeInputBytes > limits::kHeaderBytes);
// Up to here, copying the body behind the header is cheaper than a gathered write.
constexpr std::size_t kCopiedBodyBytes = 4 * limits::kKiB;
// A refused request's body is read and dropped up to here, to keep the connection.
constexpr std::uint64_t kDiscardedBodyBytes = limits::kMiB;

}  // namespace

// It has at most one read or write under way, and none while the handler has the turn.
class Connection final : public Exchange {
 public:
  Connection(EventLoop& loop, Socket socket) : loop_(loop), socket_(std::move(socket)) {}

  void Start(std::list<Connection>::iterator self, const HandlerFactory& factory) {
    self_ = self;
    handler_ = factory(*this);
    ErrorCode error;
    socket_.set_option(asio::ip::tcp::no_delay(true), error);
    socket_.non_blocking(true, error);
    error ? Abort() : Read();
  }

  // Ends the connection if its client has kept it waiting for too long.
  void CheckPatience() {
    if (!waiting_since_) return;
    ErrorCode ignored;
    const bool hurried = loop_.stopping_ || phase_ == Phase::kLingering;
    const bool idle = phase_ == Phase::kDiscarding || phase_ == Phase::kLingering ||
                      (phase_ == Phase::kHeader && input_begin_ == input_end_);
    if (loop_.uptime_ - *waiting_since_ >
            (hurried ? limits::kShutdownPatience : limits::kIdleConnection) ||
        (loop_.stopping_ && idle && socket_.available(ignored) == 0)) {
      socket_.cancel(ignored);
    }
  }

  Loop& loop() override { return loop_; }

  void ReadBody(std::size_t bytes) override {
    wanted_body_bytes_ = bytes;
    if (!AwaitsContinue()) return Advance();
    continued_ = true;
    head_ = "HTTP/1.1 100 Continue\r\n\r\n";
    Write({}, &Connection::Advance);
  }

  void Send() override { SendFirstPart(response.body.size(), /*last=*/true); }

  void SendFirstPart(std::optional<std::uint64_t> length, bool last) override {
    const bool can_discard_body =
        request.content_length.value_or(UINT64_MAX) <= kDiscardedBodyBytes && !AwaitsContinue();
    chunked_ = !length && !parser_.is_old_version();
    closes_ |= loop_.stopping_ || !parser_.keep_alive() || (!length && !chunked_) ||
               (!request.body_complete && !can_discard_body);

    head_ = "HTTP/1.1 "sv;
    AppendInt(head_, response.status);
    head_.append(" "sv).append(ReasonOf(response.status)).append("\r\n"sv).append(response.headers);
    if (length && response.status != 204) {
      AppendInt(head_.append("Content-Length: "sv), static_cast<std::int64_t>(*length));
      head_.append("\r\n"sv);
    }
    if (chunked_) head_.append("Transfer-Encoding: chunked\r\n"sv);
    if (closes_) head_.append("Connection: close\r\n"sv);
    if (!closes_ && parser_.is_old_version()) head_.append("Connection: keep-alive\r\n"sv);
    head_.append("\r\n"sv);
    WritePart(last);
  }

  void SendPart(bool last) override {
    head_.clear();
    WritePart(last);
  }

  void Abort() override { loop_.End(self_); }

 private:
  enum class Phase : std::uint8_t {
    kHeader,
    kHandling,    // From OnHeader until the response has gone.
    kDiscarding,  // Reading the rest of a request that has been answered.
    kLingering,   // Closing now would reset the connection, and could destroy the response.
  };
  using Step = void (Connection::*)();

  bool AwaitsContinue() const {
    return !request.body_complete && !continued_ &&
           EqualsIgnoringCase(request.Header("expect").value_or(""), "100-continue");
  }

  // Parses what has arrived, and then calls the handler or reads on.
  void Advance() {
    if (phase_ == Phase::kLingering) {
      input_begin_ = input_end_;
      return Read();
    }
    const Result<std::size_t> taken =
        parser_.Parse({input_.data() + input_begin_, input_end_ - input_begin_});
    if (!taken) {
      if (phase_ == Phase::kDiscarding) return Close();
      phase_ = Phase::kHandling;
      closes_ = true;
      return handler_->OnBadRequest(taken.error());
    }
    input_begin_ += *taken;

    if (phase_ == Phase::kDiscarding) {
      request.body.clear();
      if (request.body_complete) return NextRequest();
    } else if (phase_ == Phase::kHandling) {
      if (request.body_complete || request.body.size() >= wanted_body_bytes_) {
        return handler_->OnBody();
      }
    } else if (parser_.has_header()) {
      phase_ = Phase::kHandling;
      return handler_->OnHeader();
    }
    Read();
  }

  void Read() {
    const bool was_full = input_end_ == input_.size();
    input_end_ -= input_begin_;
    std::copy_n(input_.begin() + std::exchange(input_begin_, 0), input_end_, input_.begin());
    if (was_full && input_.size() < kLargeInputBytes) input_.resize(input_.size() * 4);

    waiting_since_ = phase_ == Phase::kLingering ? lingering_since_ : loop_.uptime_;
    socket_.async_read_some(asio::buffer(input_.data() + input_end_, input_.size() - input_end_),
                            [this](const ErrorCode& error, std::size_t size) {
                              if (error) return Abort();
                              waiting_since_.reset();
                              input_end_ += size;
                              Advance();
                            });
  }

  void WritePart(bool last) {
    std::string& body = response.body;
    if (request.method == Method::kHead) {
      body.clear();
    } else if (chunked_) {
      if (!body.empty()) {
        head_.append(fmt::format("{:x}\r\n", body.size()));
        body.append("\r\n"sv);
      }
      if (last) body.append("0\r\n\r\n"sv);
    }
    const bool copies = body.size() <= kCopiedBodyBytes;
    if (copies) head_.append(body);
    Write(copies ? std::string_view() : body,
          last ? &Connection::AfterResponse : &Connection::AfterPart);
  }

  // Writes `head_` and then `body`. Most responses fit the socket's buffer, and so need no wait.
  void Write(std::string_view body, Step then) {
    output_ = {asio::buffer(head_), asio::const_buffer(body.data(), body.size())};
    ErrorCode error;
    const std::size_t size =
        body.empty() ? socket_.write_some(output_[0], error) : socket_.write_some(output_, error);
    Written(error == asio::error::would_block ? ErrorCode() : error, size, then);
  }

  void Written(const ErrorCode& error, std::size_t size, Step then) {
    if (error) return Abort();
    waiting_since_.reset();
    output_[1] += size - std::min(size, output_[0].size());
    output_[0] += size;
    if (asio::buffer_size(output_) == 0) return (this->*then)();
    waiting_since_ = loop_.uptime_;
    socket_.async_write_some(output_, [this, then](const ErrorCode& failure, std::size_t more) {
      Written(failure, more, then);
    });
  }

  // These two post where calling on would let the stack grow with each part or request.
  void AfterPart() {
    response.body.clear();
    loop_.Post([this] { handler_->OnPartSent(); });
  }

  void NextRequest() {
    parser_.Reset();
    response.Clear();
    phase_ = Phase::kHeader;
    continued_ = false;
    if (input_begin_ != input_end_) return loop_.Post([this] { Advance(); });
    input_begin_ = input_end_ = 0;
    if (input_.size() == kLargeInputBytes) input_ = std::vector<char>(kSmallInputBytes);
    loop_.stopping_ ? Abort() : Read();
  }

  void AfterResponse() {
    if (closes_) return Close();
    if (request.body_complete) return NextRequest();
    phase_ = Phase::kDiscarding;
    Advance();
  }

  void Close() {
    ErrorCode ignored;
    if (request.body_complete && socket_.available(ignored) == 0) return Abort();
    socket_.shutdown(Socket::shutdown_send, ignored);
    phase_ = Phase::kLingering;
    lingering_since_ = loop_.uptime_;
    Advance();
  }

  EventLoop& loop_;
  std::list<Connection>::iterator self_;
  Socket socket_;
  RequestParser parser_{request};
  std::unique_ptr<Handler> handler_;

  std::vector<char> input_ = std::vector<char>(kSmallInputBytes);
  std::size_t input_begin_ = 0;
  std::size_t input_end_ = 0;
  std::size_t wanted_body_bytes_ = 0;
  std::string head_;
  std::array<asio::const_buffer, 2> output_;

  Phase phase_ = Phase::kHeader;
  bool continued_ = false;
  bool chunked_ = false;
  bool closes_ = false;
  std::optional<std::chrono::seconds> waiting_since_;  // Set while a read or write is under way.
  std::chrono::seconds lingering_since_{0};
};

EventLoop::EventLoop(std::size_t index) : index_(index) {}

EventLoop::~EventLoop() = default;

void EventLoop::Post(std::function<void()> task) { asio::post(io_, std::move(task)); }

void EventLoop::Run() {
  Tick();
  io_.run();
}

void EventLoop::Serve(Socket socket, const HandlerFactory& factory) {
  connections_.emplace_front(*this, std::move(socket)).Start(connections_.begin(), factory);
}

void EventLoop::Stop() {
  stopping_ = true;
  for (Connection& connection : connections_) connection.CheckPatience();
  if (connections_.empty()) io_.stop();
}

void EventLoop::Tick() {
  for (Connection& connection : connections_) connection.CheckPatience();
  timer_.expires_after(1s);
  timer_.async_wait([this](const ErrorCode&) {
    ++uptime_;
    Tick();
  });
}

void EventLoop::End(std::list<Connection>::iterator connection) {
  connections_.erase(connection);
  if (stopping_ && connections_.empty()) io_.stop();
}

}  // namespace sheaf::http

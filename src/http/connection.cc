#include "http/connection.h"

#include <ctime>

#include "base/limits.h"
#include "base/text.h"
#include "http/request_parser.h"
#include "http/suspension.h"

namespace sheaf::http {
namespace {

using namespace std::literals;

constexpr std::size_t kSmallInputBytes = 4 * limits::kKiB;
constexpr std::size_t kLargeInputBytes = 256 * limits::kKiB;
static_assert(kLargeInputBytes > limits::kHeaderBytes);
// Up to here, copying the body behind the header is cheaper than a gathered write.
constexpr std::size_t kCopiedBodyBytes = 4 * limits::kKiB;
// A refused request's body is read and dropped up to here, to keep the connection.
constexpr std::uint64_t kDiscardedBodyBytes = limits::kMiB;

// The Date header's line. Each thread formats it once a second.
std::string_view DateLine() {
  thread_local std::time_t formatted = 0;
  thread_local char line[sizeof "Date: Www, dd Mmm yyyy hh:mm:ss GMT\r\n"];
  if (const std::time_t now = std::time(nullptr); now != formatted) {
    std::tm utc{};
    std::strftime(line, sizeof line, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", gmtime_r(&now, &utc));
    formatted = now;
  }
  return {line, sizeof line - 1};
}

// It has at most one read or write under way, and none while the handler has the turn.
class Connection final : public Peer, public Exchange {
 public:
  Connection(EventLoop& loop, Socket socket, const Tls* tls, const HandlerFactory& factory)
      : Exchange(loop.capacity()),
        loop_(loop),
        stream_(std::move(socket), tls != nullptr ? tls->Context(/*for_http2=*/false) : nullptr),
        handler_(factory(*this)) {}

  void Start() override {
    if (slot_.admission() == ConnectionSlot::Admission::kDrop) return Abort();
    AwaitClient();
    stream_.Open([this](const ErrorCode& error) {
      Moved(0);
      if (Stream::IsPlainHttp(error)) {
        return Refuse(
            {Code::kInvalidArgument, "this port speaks TLS; use https:// in its address"});
      }
      if (error) {
        Abort();
      } else {
        Read();
      }
    });
  }

  void Tick() override {
    ++seconds_;
    if (loop_.is_past_stop_timeout()) {
      CutOff();
    } else if (awaits_client_) {
      WatchClient();
    } else if (!suspension_) {
      WatchHandler();
    }
    if (suspension_ && loop_.is_stopping()) suspension_->EndSoon(Resumption::kLast);
  }

  Loop& loop() override { return loop_; }

  void ReadBody(std::size_t bytes) override {
    seconds_ = {};
    wanted_body_bytes_ = bytes;
    if (!request.body_complete && request.body.size() < bytes) {
      const Status room = memory.HasRoomFor(std::min(bytes, request.content_length.value_or(0)));
      if (!room) return Refuse(room.error());
    }
    if (!AwaitsContinue()) return Advance();
    continued_ = true;
    head_ = "HTTP/1.1 100 Continue\r\n\r\n";
    Write({}, &Connection::Advance);
  }

  std::function<void()> Suspend(std::chrono::steady_clock::time_point deadline,
                                std::function<void(Resumption)> then) override {
    suspension_ = Suspension::Begin(stream_, deadline, [this, then = std::move(then)](auto why) {
      suspension_.reset();
      seconds_ = {};
      then(why);
    });
    if (loop_.is_stopping()) suspension_->EndSoon(Resumption::kLast);
    return [suspension = suspension_] { suspension->EndSoon(Resumption::kWoken); };
  }

  void Send() override { SendFirstPart(response.body.size(), /*last=*/true); }

  void SendFirstPart(std::optional<std::uint64_t> length, bool last) override {
    const bool can_discard_body =
        request.content_length.value_or(UINT64_MAX) <= kDiscardedBodyBytes && !AwaitsContinue();
    chunked_ = !length && !parser_.is_old_version();
    closes_ |= loop_.is_stopping() || !parser_.keep_alive() || (!length && !chunked_) ||
               (!request.body_complete && !can_discard_body);

    head_ = "HTTP/1.1 "sv;
    AppendInt(head_, response.status);
    head_.append(" "sv).append(ReasonOf(response.status)).append("\r\n"sv).append(response.headers);
    head_.append(DateLine());
    // To a Basic challenge, a browser would put its own password box over the console.
    if (response.status == 401) head_.append("WWW-Authenticate: Bearer realm=\"Sheaf\"\r\n"sv);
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

  void Abort() override { loop_.End(*this); }

 private:
  enum class Phase : std::uint8_t {
    kHeader,
    kHandling,    // From OnHeader until the response has gone.
    kDiscarding,  // Reading the rest of a request that has been answered.
    kLingering,   // Closing now would reset the connection, and could destroy the response.
  };
  using Step = void (Connection::*)();

  const Limits& settings() const { return loop_.capacity().limits(); }
  std::int64_t FullAllowance() const {
    return settings().client_timeout.count() * std::int64_t{limits::kSlowestClientBytes};
  }

  void AwaitClient() {
    awaits_client_ = true;
    if (phase_ != Phase::kLingering) seconds_ = {};
  }

  void Moved(std::size_t bytes) {
    awaits_client_ = false;
    if (phase_ != Phase::kLingering) seconds_ = {};
    allowance_ = std::min(allowance_ + static_cast<std::int64_t>(bytes), FullAllowance());
  }

  // Ends the connection if its client has kept it waiting for too long.
  void WatchClient() {
    ErrorCode ignored;
    const bool between_requests =
        phase_ == Phase::kHeader && input_begin_ == input_end_ && !parser_.has_begun();
    const bool is_answered = phase_ == Phase::kDiscarding || phase_ == Phase::kLingering;
    const bool is_closing = loop_.is_stopping() || phase_ == Phase::kLingering ||
                            slot_.admission() != ConnectionSlot::Admission::kServe;
    if (between_requests && seconds_ > 1s) {
      std::string().swap(request.body);
      std::string().swap(response.body);
    }
    const bool may_idle = streams || (between_requests && has_served_);
    if (!may_idle) allowance_ -= std::int64_t{limits::kSlowestClientBytes};
    const bool is_late = may_idle ? seconds_ > settings().idle_timeout : allowance_ < 0;
    if (is_late) ++loop_.capacity().timed_out_connections;
    if (is_late || (is_closing && seconds_ > limits::kShutdownStallTimeout) ||
        (loop_.is_stopping() && (between_requests || is_answered) &&
         stream_.socket().available(ignored) == 0)) {
      stream_.socket().cancel(ignored);
    }
  }

  // Whatever is under way, or comes next, fails.
  void CutOff() {
    cancellation.Raise(Cancellation::Reason::kServerStops);
    ErrorCode ignored;
    stream_.socket().shutdown(Socket::shutdown_both, ignored);
    stream_.socket().cancel(ignored);
  }

  // Cancels the request if its client has left, but not in the first second: a client may close its
  // sending side and still want the reply.
  void WatchHandler() {
    if (phase_ != Phase::kHandling || seconds_ <= 1s) return;
    if (stream_.HasLeft()) {
      cancellation.Raise(Cancellation::Reason::kClientLeft);
    } else if (seconds_ > settings().request_timeout) {
      cancellation.Raise(Cancellation::Reason::kTimeIsUp);
    }
  }

  void Refuse(const Error& error) {
    if (phase_ == Phase::kDiscarding) return Close();
    phase_ = Phase::kHandling;
    closes_ = true;
    std::string().swap(request.body);
    memory.Release();
    handler_->OnBadRequest(error);
  }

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
    if (!taken) return Refuse(taken.error());
    input_begin_ += *taken;
    if (Status held = memory.GrowTo(request.body.size() + input_end_ - input_begin_); !held) {
      return Refuse(held.error());
    }

    if (phase_ == Phase::kDiscarding) {
      request.body.clear();
      if (request.body_complete) return NextRequest();
    } else if (phase_ == Phase::kHandling) {
      if (request.body_complete || request.body.size() >= wanted_body_bytes_) {
        return handler_->OnBody();
      }
    } else if (parser_.has_header()) {
      if (slot_.admission() != ConnectionSlot::Admission::kServe) return Refuse(slot_.Refusal());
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

    AwaitClient();
    stream_.ReadSome(asio::buffer(input_.data() + input_end_, input_.size() - input_end_),
                     [this](const ErrorCode& error, std::size_t size) {
                       if (error) return Abort();
                       Moved(size);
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
    memory.ForceTo(request.body.size() + body.size());
    if (body.size() <= kCopiedBodyBytes) {
      head_.append(body);
      body.clear();
    }
    if (!last) return Write(body, &Connection::AfterPart);
    // A large reply that waited would keep its share of the memory from the rest of the turn.
    if (body.size() > limits::kUncountedBytes) return Write(body, &Connection::AfterResponse);
    // Waking a client costs more than most replies do, and those that leave together share it.
    loop_.Post([this] { Write(response.body, &Connection::AfterResponse); });
  }

  // Writes `head_` and then `body`. Most responses fit the socket's buffer, and so need no wait.
  void Write(std::string_view body, Step then) {
    output_ = {asio::buffer(head_), asio::const_buffer(body.data(), body.size())};
    ErrorCode error;
    std::size_t size = 0;
    if (Socket& socket = stream_.socket(); stream_.is_plain()) {
      size =
          body.empty() ? socket.write_some(output_[0], error) : socket.write_some(output_, error);
    }
    Written(error == asio::error::would_block ? ErrorCode() : error, size, then);
  }

  void Written(const ErrorCode& error, std::size_t size, Step then) {
    if (error) return Abort();
    Moved(size);
    output_[1] += size - std::min(size, output_[0].size());
    output_[0] += size;
    if (asio::buffer_size(output_) == 0) return (this->*then)();
    AwaitClient();
    stream_.WriteSome(output_, [this, then](const ErrorCode& failure, std::size_t more) {
      Written(failure, more, then);
    });
  }

  // These two post their next step, since calling it directly would grow the stack with each part
  // or request.
  void AfterPart() {
    response.body.clear();
    loop_.Post([this] { handler_->OnPartSent(); });
  }

  void NextRequest() {
    parser_.Reset();
    response.Clear();
    phase_ = Phase::kHeader;
    memory.Release();
    cancellation.Clear();
    streams = continued_ = false;
    has_served_ = true;
    allowance_ = FullAllowance();
    if (input_begin_ != input_end_) return loop_.Post([this] { Advance(); });
    input_begin_ = input_end_ = 0;
    if (input_.size() > limits::kUncountedBytes) input_ = std::vector<char>(kSmallInputBytes);
    // Once the other replies have left, a busy client's next request is there at the first try.
    loop_.Post([this] {
      if (loop_.is_stopping()) {
        Abort();
      } else {
        Read();
      }
    });
  }

  void AfterResponse() {
    if (closes_) return Close();
    if (request.body_complete) return NextRequest();
    phase_ = Phase::kDiscarding;
    Advance();
  }

  void Close() {
    phase_ = Phase::kLingering;
    seconds_ = {};
    AwaitClient();
    stream_.EndWriting([this] {
      ErrorCode ignored;
      if (request.body_complete && stream_.socket().available(ignored) == 0) return Abort();
      stream_.socket().shutdown(Socket::shutdown_send, ignored);
      Advance();
    });
  }

  EventLoop& loop_;
  const ConnectionSlot slot_{loop_.capacity(), /*descriptors=*/1};
  Stream stream_;
  RequestParser parser_{request};
  const std::unique_ptr<Handler> handler_;
  std::shared_ptr<Suspension> suspension_;

  std::vector<char> input_ = std::vector<char>(kSmallInputBytes);
  std::size_t input_begin_ = 0;
  std::size_t input_end_ = 0;
  std::size_t wanted_body_bytes_ = 0;
  std::string head_;
  Stream::Buffers output_;

  Phase phase_ = Phase::kHeader;
  bool continued_ = false;
  bool chunked_ = false;
  bool closes_ = false;
  bool has_served_ = false;
  bool awaits_client_ = false;  // A read or a write is under way.
  // Ticks since the turn last changed or bytes moved, or since lingering began.
  std::chrono::seconds seconds_{0};
  // A token bucket for the minimum transfer rate. Each second of waiting subtracts that rate, and
  // each byte moved adds one.
  std::int64_t allowance_ = FullAllowance();
};

}  // namespace

std::unique_ptr<Peer> MakeConnection(EventLoop& loop, Socket socket, const Tls* tls,
                                     const HandlerFactory& factory) {
  return std::make_unique<Connection>(loop, std::move(socket), tls, factory);
}

}  // namespace sheaf::http

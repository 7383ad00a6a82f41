#include "client/connection.h"

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <limits>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "client/socket.h"

namespace sheaf::client {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

constexpr std::size_t kPieceBytes = 256 * limits::kKiB;
constexpr unsigned kContinue = 100;

std::string HeadOf(const Request& request, const Endpoint& endpoint, bool with_key) {
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) head.append(name).append(": ").append(value).append("\r\n");
  };
  add("Host", endpoint.Authority());
  add("User-Agent", "sheaf/" SHEAF_VERSION);
  if (with_key) add("X-v3io-session-key", endpoint.access_key);
  add("X-v3io-function", request.function);
  add("Range", request.range);
  head.append(request.headers);
  if (request.stream == nullptr) {
    add("Content-Length", std::to_string(request.body.size()));
  } else if (request.stream->size) {
    add("Content-Length", std::to_string(*request.stream->size));
  } else {
    add("Transfer-Encoding", "chunked");
  }
  return head;
}

}  // namespace

class Connection::State {
 public:
  explicit State(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
    buffer_.reserve(kPieceBytes);  // Beast reads no more at a time than the buffer has room for.
  }

  const Endpoint& endpoint() const { return endpoint_; }

  Result<ReplyHead> Send(const Request& request) {
    if (!IsReusable()) SHEAF_TRY(Connect());
    parser_.reset();
    // Nothing can have been written until the server has the whole request.
    write_in_doubt_ = false;
    std::string head = HeadOf(request, endpoint_, sends_key_);
    if (request.stream != nullptr && request.stream->size != 0) {
      // This lets the server refuse the request before its body is read and sent.
      SHEAF_TRY(Write(head.append("Expect: 100-continue\r\n\r\n")));
      SHEAF_ASSIGN(const ReplyHead early, ReadHead(request));
      if (early.status != kContinue) {
        reusable_ = false;
        return early;
      }
      if (Status sent = WriteStream(*request.stream); !sent) return Abandon(request, sent.error());
    } else if (Status sent = WriteWhole(head.append("\r\n"), request); !sent) {
      return Abandon(request, sent.error());
    }
    write_in_doubt_ = request.writes;
    return ReadHead(request);
  }

  Result<std::size_t> Read(std::span<char> piece) {
    if (parser_->is_done()) return 0;
    http::buffer_body::value_type& body = parser_->get().body();
    body.data = piece.data();
    body.size = piece.size();
    error_code error;
    http::read(socket_, buffer_, *parser_, error);
    const std::size_t size = piece.size() - body.size;
    // What came before a failure may explain it, and the next call meets the failure again.
    if (error && error != http::error::need_buffer && size == 0) return Lost(error);
    return size;
  }

 private:
  // A server that closed an idle connection has made it readable. Seeing that beforehand is what
  // lets a client outlive the connection without ever resending a request.
  bool IsReusable() {
    if (!reusable_ || !parser_ || !parser_->is_done() || !parser_->keep_alive()) return false;
    return buffer_.size() == 0 && socket_.IsQuiet();
  }

  Status Connect() {
    buffer_.clear();
    Status connected = socket_.Connect();
    reusable_ = connected.has_value();
    sends_key_ =
        connected && (!endpoint_.key_recipient || socket_.LeadsTo(*endpoint_.key_recipient));
    return connected;
  }

  Status Write(std::string_view first, std::string_view second = {}, std::string_view third = {}) {
    error_code error;
    asio::write(socket_, std::array{asio::buffer(first), asio::buffer(second), asio::buffer(third)},
                error);
    if (error) return Lost(error);
    return {};
  }

  Status WriteWhole(std::string_view head, const Request& request) {
    const std::string_view body = request.body;
    if (!request.before_end) return Write(head, body);
    SHEAF_TRY(Write(head, body.substr(0, body.size() - 1)));
    SHEAF_TRY(request.before_end());
    return Write(body.substr(body.size() - 1));
  }

  Status WriteStream(const ByteStream& stream) {
    std::vector<char> buffer(kPieceBytes);
    std::uint64_t left = stream.size.value_or(std::numeric_limits<std::uint64_t>::max());
    while (left > 0) {
      const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), left);
      SHEAF_ASSIGN(const std::size_t size, stream.read({buffer.data(), wanted}));
      const std::string_view piece(buffer.data(), size);
      if (!stream.size) {
        SHEAF_TRY(Write(fmt::format("{:x}\r\n", size), piece, "\r\n"));
        if (size == 0) break;
      } else if (size == 0) {
        return Invalid(
            "the source ended {} bytes early, so nothing was written; copy it once it "
            "has stopped changing",
            left);
      } else {
        SHEAF_TRY(Write(piece));
        left -= size;
      }
    }
    return {};
  }

  // Ends a request that could not be sent whole. If the server hung up on it, it may have said why.
  Result<ReplyHead> Abandon(const Request& request, const Error& cause) {
    const bool server_hung_up = !reusable_;
    reusable_ = false;
    if (server_hung_up) {
      if (Result<ReplyHead> refusal = ReadHead(request)) return refusal;
    }
    socket_.Close();
    return Fail(cause);
  }

  Result<ReplyHead> ReadHead(const Request& request) {
    parser_.emplace();
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    parser_->skip(request.method == "HEAD");
    error_code error;
    http::read_header(socket_, buffer_, *parser_, error);
    if (error) return Lost(error);
    ReplyHead head{.status = parser_->get().result_int()};
    if (const auto size = parser_->content_length()) head.size = *size;
    head.rows_read = ParseInt(parser_->get()["X-Sheaf-Rows-Read"]).value_or(0);
    return head;
  }

  Failure Lost(const error_code& error) {
    reusable_ = false;
    std::string_view advice =
        "This request changed nothing; check that the server runs, and try again";
    if (write_in_doubt_) {
      advice = "The write may or may not have been applied; read before repeating it";
    } else if (parser_ && parser_->is_header_done() && !parser_->is_done()) {
      // A server that meets damage within a reply can only hang up.
      advice = "The reply broke off; if that happens again, the server's log says why";
    }
    return Fail(write_in_doubt_ ? Code::kStorage : Code::kUnavailable,
                "lost the connection to {}: {}. {}", endpoint_.Url(), error.message(), advice);
  }

  Endpoint endpoint_;
  Socket socket_{endpoint_};
  boost::beast::flat_buffer buffer_;
  std::optional<http::response_parser<http::buffer_body>> parser_;
  bool reusable_ = false;
  bool sends_key_ = false;
  bool write_in_doubt_ = false;
};

Connection::Connection(Endpoint endpoint) : state_(std::make_unique<State>(std::move(endpoint))) {}
Connection::~Connection() = default;

const Endpoint& Connection::endpoint() const { return state_->endpoint(); }
Result<ReplyHead> Connection::Send(const Request& request) { return state_->Send(request); }
Result<std::size_t> Connection::Read(std::span<char> buffer) { return state_->Read(buffer); }

}  // namespace sheaf::client

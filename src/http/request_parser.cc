#include "http/request_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/limits.h"
#include "base/text.h"

namespace sheaf::http {

namespace beast = boost::beast;

class RequestParser::Beast final : public beast::http::basic_parser<true> {
 public:
  explicit Beast(RequestParser& owner) : owner_(owner), request_(owner.request_) {
    eager(true);
    header_limit(limits::kHeaderBytes);
    // The handler knows which limit applies.
    body_limit(UINT64_MAX);
  }

 private:
  using Text = beast::string_view;
  using ErrorCode = beast::error_code;

  static Method MethodOf(beast::http::verb verb) {
    if (verb == beast::http::verb::put) return Method::kPut;
    if (verb == beast::http::verb::post) return Method::kPost;
    if (verb == beast::http::verb::get) return Method::kGet;
    if (verb == beast::http::verb::head) return Method::kHead;
    return verb == beast::http::verb::delete_ ? Method::kDelete : Method::kOther;
  }

  void on_request_impl(beast::http::verb verb, Text method, Text target, int version,
                       ErrorCode&) override {
    request_.method = MethodOf(verb);
    if (request_.method == Method::kOther) request_.other_method = method;
    request_.target.assign(target.data(), target.size());
    owner_.is_old_version_ = version < 11;
  }

  void on_field_impl(beast::http::field field, Text name, Text value, ErrorCode&) override {
    // Trailers come after the handler has acted on the header.
    if (owner_.has_header_) return;
    request_.AddHeader(name, value);
    if (IsUnsupportedCoding(field, value)) {
      (field == beast::http::field::content_encoding ? content_coding_
                                                     : owner_.unsupported_coding_) =
          fmt::format("{} {}", std::string_view(name), Quote(std::string_view(value)));
    }
  }

  // Frames' Python client calls its plain, chunked bodies "Content-Encoding: chunked".
  static bool IsUnsupportedCoding(beast::http::field field, std::string_view value) {
    using beast::http::field::content_encoding, beast::http::field::transfer_encoding;
    if (field != transfer_encoding && field != content_encoding) return false;
    if (EqualsIgnoringCase(value, "chunked")) return false;
    return field == transfer_encoding || !(value.empty() || EqualsIgnoringCase(value, "identity"));
  }

  // Beast 1.90 requires this. Before it, trailers come to `on_field_impl`.
  // NOLINTNEXTLINE(modernize-use-override)
  void on_trailer_field_impl(beast::http::field, Text, Text, ErrorCode&) {}

  void on_header_impl(ErrorCode&) override {
    owner_.has_header_ = true;
    owner_.keep_alive_ = keep_alive();
    // The DynamoDB API inflates a body itself, once it has verified the signature over it.
    if (!content_coding_.empty() && !request_.Header("x-amz-target")) {
      owner_.unsupported_coding_ = std::move(content_coding_);
    }
    if (!chunked()) request_.content_length = content_length().value_or(0);
  }

  std::size_t on_body_impl(Text bytes, ErrorCode&) override {
    request_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }

  void on_finish_impl(ErrorCode&) override { request_.body_complete = true; }

  void on_response_impl(int, Text, int, ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}

  RequestParser& owner_;
  Request& request_;
  std::string content_coding_;  // The header that names one, if any does.
};

struct RequestParser::State {
  std::optional<Beast> parser;
};

RequestParser::RequestParser(Request& request)
    : request_(request), state_(std::make_unique<State>()) {
  Reset();
}

RequestParser::~RequestParser() = default;

void RequestParser::Reset() {
  request_.Clear();
  has_header_ = keep_alive_ = is_old_version_ = false;
  header_bytes_ = 0;
  unsupported_coding_.clear();
  state_->parser.emplace(*this);
}

Result<std::size_t> RequestParser::Parse(std::string_view bytes) {
  std::size_t taken = 0;
  // Some clients follow a body with an empty line, which HTTP/1.1 tells servers to pass over.
  while (!has_header_ && header_bytes_ == 0 && bytes.substr(taken).starts_with("\r\n")) taken += 2;
  if (!has_header_ && header_bytes_ == 0 && bytes.substr(taken) == "\r") return taken;

  beast::error_code error;
  while (!error && taken < bytes.size() && !request_.body_complete) {
    // Beast would allow the first line and the fields its limit each.
    const std::string_view offered =
        bytes.substr(taken, has_header_ ? bytes.size() : limits::kHeaderBytes - header_bytes_);
    const std::size_t used =
        state_->parser->put(boost::asio::const_buffer(offered.data(), offered.size()), error);
    taken += used;
    header_bytes_ = has_header_ ? 0 : header_bytes_ + used;
  }
  const bool needs_more = error == beast::http::error::need_more;
  if (error == beast::http::error::header_limit ||
      (needs_more && header_bytes_ + bytes.size() - taken >= limits::kHeaderBytes)) {
    return Fail(Code::kTooLarge,
                "the HTTP header has not ended within the limit of {} bytes, and {} have arrived; "
                "send fewer or shorter fields",
                limits::kHeaderBytes, header_bytes_ + bytes.size() - taken);
  }
  if (error && !needs_more) return Invalid("malformed HTTP request: {}", error.message());
  if (has_header_ && !unsupported_coding_.empty()) {
    return Invalid(
        "{} is not supported; send the body as it is to be stored, whole or chunked, "
        "without that header",
        unsupported_coding_);
  }
  if (has_header_ && request_.content_length && request_.Header("transfer-encoding")) {
    return Invalid("malformed HTTP request: give Content-Length or Transfer-Encoding, not both");
  }
  return taken;
}

std::string_view ReasonOf(int status) {
  return beast::http::obsolete_reason(static_cast<beast::http::status>(status));
}

}  // namespace sheaf::http

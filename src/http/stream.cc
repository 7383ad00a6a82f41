#include "http/stream.h"

#include <poll.h>

namespace sheaf::http {

Stream::Stream(Socket socket, std::shared_ptr<asio::ssl::context> tls)
    : socket_(std::move(socket)), context_(std::move(tls)) {}

void Stream::Open(std::function<void(const ErrorCode&)> then) {
  ErrorCode error;
  socket_.set_option(asio::ip::tcp::no_delay(true), error);
  socket_.non_blocking(true, error);
  if (error || context_ == nullptr) return then(error);
  tls_ = std::make_unique<asio::ssl::stream<Socket&>>(socket_, *context_);
  tls_->async_handshake(asio::ssl::stream_base::server,
                        [this, then = std::move(then)](ErrorCode failure) {
                          if (IsPlainHttp(failure)) tls_.reset();
                          then(failure);
                        });
}

bool Stream::IsPlainHttp(const ErrorCode& error) {
  return error.category() == asio::error::get_ssl_category() &&
         ERR_GET_REASON(static_cast<unsigned>(error.value())) == SSL_R_HTTP_REQUEST;
}

void Stream::ReadEncrypted(asio::mutable_buffer buffer, Completion then) {
  tls_->async_read_some(buffer, std::move(then));
}

void Stream::WriteSome(const Buffers& buffers, Completion then) {
  if (is_plain()) {
    socket_.async_write_some(buffers, std::move(then));
  } else {
    tls_->async_write_some(buffers, std::move(then));
  }
}

void Stream::EndWriting(std::function<void()> then) {
  if (is_plain()) return then();
  // Without this flag, OpenSSL would wait for the client's close_notify.
  SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
  tls_->async_shutdown([this, then = std::move(then)](ErrorCode) {
    tls_.reset();
    then();
  });
}

bool Stream::HasLeft() {
  pollfd closed{.fd = socket_.native_handle(), .events = POLLRDHUP};
  return poll(&closed, 1, 0) > 0;
}

}  // namespace sheaf::http

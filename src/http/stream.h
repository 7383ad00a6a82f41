#pragma once

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <functional>
#include <memory>

namespace sheaf::http {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

// A client's socket, with or without TLS. One read and one write may be under way at a time.
class Stream {
 public:
  using Buffers = std::array<asio::const_buffer, 2>;
  using Completion = std::function<void(const ErrorCode&, std::size_t bytes)>;

  // `tls` may be null.
  Stream(Socket socket, std::shared_ptr<asio::ssl::context> tls);

  Socket& socket() { return socket_; }
  bool is_plain() const { return tls_ == nullptr; }

  // Comes before all else. If it fails with `IsPlainHttp`, the stream goes on without TLS.
  void Open(std::function<void(const ErrorCode&)> then);
  static bool IsPlainHttp(const ErrorCode& error);

  template <typename Then>
  void ReadSome(asio::mutable_buffer buffer, Then then) {
    if (is_plain()) {
      socket_.async_read_some(buffer, std::move(then));
    } else {
      ReadEncrypted(buffer, std::move(then));
    }
  }
  void WriteSome(const Buffers& buffers, Completion then);
  // Tells a TLS client that nothing was cut off.
  void EndWriting(std::function<void()> then);

  // Whether the client has closed its side.
  bool HasLeft();

 private:
  void ReadEncrypted(asio::mutable_buffer buffer, Completion then);

  Socket socket_;
  const std::shared_ptr<asio::ssl::context> context_;
  std::unique_ptr<asio::ssl::stream<Socket&>> tls_;
};

}  // namespace sheaf::http

#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <optional>

#include "client/endpoint.h"

namespace sheaf::client {

// A blocking stream to an endpoint, over TLS if the endpoint asks for it. No wait outlasts the
// endpoint's timeout.
class Socket {
 public:
  using ErrorCode = boost::system::error_code;

  // `endpoint` must outlive it.
  explicit Socket(const Endpoint& endpoint) : endpoint_(endpoint), plain_(context_, endpoint) {}

  // Starts afresh. Over TLS, the server must have a trusted certificate for the endpoint's host.
  Status Connect();
  void Close() { plain_.Close(); }
  // Whether a process of that user, on this machine, holds the other end.
  bool LeadsTo(uid_t user);
  // Whether nothing has arrived, not even the end.
  bool IsQuiet() { return !plain_.Await(Plain::kReadable, 0); }

  std::size_t read_some(const auto& buffers, ErrorCode& error) {
    return tls_ ? tls_->read_some(buffers, error) : plain_.read_some(buffers, error);
  }
  std::size_t write_some(const auto& buffers, ErrorCode& error) {
    return tls_ ? tls_->write_some(buffers, error) : plain_.write_some(buffers, error);
  }
  // Beast wants the throwing form declared, and never calls it.
  template <typename Buffers>
  std::size_t read_some(const Buffers& buffers);

 private:
  using Tcp = boost::asio::ip::tcp;

  // Blocks on a non-blocking socket for a limited time, which Asio's own blocking calls cannot.
  class Plain {
   public:
    using lowest_layer_type = Tcp::socket::lowest_layer_type;
    enum Event : std::uint8_t { kReadable, kWritable };

    Plain(boost::asio::io_context& context, const Endpoint& endpoint)
        : socket(context),
          milliseconds_(endpoint.timeout ? endpoint.timeout->count() * 1000 : -1) {}

    lowest_layer_type& lowest_layer() { return socket.lowest_layer(); }
    bool Await(Event event, int milliseconds);
    void Close();

    std::size_t read_some(const auto& buffers, ErrorCode& error) {
      return WhenReady(kReadable, error, [&] { return socket.read_some(buffers, error); });
    }
    std::size_t write_some(const auto& buffers, ErrorCode& error) {
      return WhenReady(kWritable, error, [&] { return socket.write_some(buffers, error); });
    }

    Tcp::socket socket;

   private:
    std::size_t WhenReady(Event event, ErrorCode& error, const auto& transfer) {
      while (true) {
        const std::size_t size = transfer();
        if (error != boost::asio::error::would_block) return size;
        if (Await(event, milliseconds_)) continue;
        error = boost::asio::error::timed_out;
        Close();
        return 0;
      }
    }

    const int milliseconds_;
  };

  ErrorCode ConnectTo(const Tcp::resolver::results_type& addresses);
  Status LoadTrust();
  Status Handshake();

  const Endpoint& endpoint_;
  boost::asio::io_context context_{1};
  Plain plain_;
  std::optional<boost::asio::ssl::context> trust_;
  std::optional<boost::asio::ssl::stream<Plain&>> tls_;
};

}  // namespace sheaf::client

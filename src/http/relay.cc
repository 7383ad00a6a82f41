#include "http/relay.h"

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>

namespace sheaf::http {
namespace {

using LocalSocket =
    asio::basic_stream_socket<asio::local::stream_protocol, asio::io_context::executor_type>;

// Until HTTP/2's preface has arrived, the adopter has no timeout of its own.
constexpr std::uint64_t kPrefaceBytes = 24;

// The adopter decides when it ends: the client's leaving only reaches it as the end of its input.
class Relay final : public Peer {
 public:
  Relay(EventLoop& loop, Socket socket, const Tls* tls, const Server::Adopter& adopt)
      : loop_(loop),
        adopt_(adopt),
        client_(std::move(socket), tls != nullptr ? tls->Context(/*for_http2=*/true) : nullptr) {}

  void Start() override {
    if (slot_.admission() != ConnectionSlot::Admission::kServe) return loop_.End(*this);
    client_.Open([this](ErrorCode error) {
      LocalSocket adopted(loop_.io());
      if (!error) asio::local::connect_pair(local_, adopted, error);
      if (!error) adopted.native_non_blocking(true, error);
      if (error) return loop_.End(*this);
      adopt_(adopted.release(error));
      ReadClient();
      ReadLocal();
    });
  }

  void Tick() override {
    if (loop_.is_past_stop_timeout()) return Close();
    const bool has_preface = received_bytes_ >= kPrefaceBytes;
    if (has_preface && unsent_.size() == 0) return;
    const Limits& limits = loop_.capacity().limits();
    const std::chrono::seconds timeout =
        has_preface ? (loop_.is_stopping() ? limits::kShutdownStallTimeout : limits.idle_timeout)
                    : (loop_.is_stopping() ? std::chrono::seconds(0) : limits.client_timeout);
    if (++waited_ <= timeout) return;
    ++loop_.capacity().timed_out_connections;
    Close();
  }

 private:
  using Buffer = std::array<char, 64 * limits::kKiB>;

  void ReadClient() {
    client_.ReadSome(asio::buffer(*inbound_), [this](const ErrorCode& error, std::size_t size) {
      if (error) return EndInbound();
      received_bytes_ += size;
      asio::async_write(local_, asio::buffer(inbound_->data(), size),
                        [this](const ErrorCode& failure, std::size_t) {
                          if (failure) {
                            EndInbound();
                          } else {
                            ReadClient();
                          }
                        });
    });
  }

  void ReadLocal() {
    local_.async_read_some(asio::buffer(*outbound_), [this](ErrorCode error, std::size_t size) {
      unsent_ = asio::buffer(outbound_->data(), size);
      if (error) {
        EndOutbound();
      } else {
        WriteClient();
      }
    });
  }

  void WriteClient() {
    client_.WriteSome({unsent_}, [this](const ErrorCode& error, std::size_t size) {
      if (error) return EndOutbound();
      waited_ = {};
      unsent_ += size;
      if (unsent_.size() == 0) {
        ReadLocal();
      } else {
        WriteClient();
      }
    });
  }

  void EndInbound() {
    ErrorCode ignored;
    local_.shutdown(LocalSocket::shutdown_send, ignored);
    if (--directions_ == 0) loop_.End(*this);
  }

  void EndOutbound() {
    Close();
    if (--directions_ == 0) loop_.End(*this);
  }

  void Close() {
    ErrorCode ignored;
    client_.socket().close(ignored);
    local_.close(ignored);
  }

  EventLoop& loop_;
  const Server::Adopter& adopt_;
  const ConnectionSlot slot_{loop_.capacity(), /*descriptors=*/3};
  Stream client_;
  LocalSocket local_{loop_.io()};
  const std::unique_ptr<Buffer> inbound_ = std::make_unique_for_overwrite<Buffer>();
  const std::unique_ptr<Buffer> outbound_ = std::make_unique_for_overwrite<Buffer>();
  asio::const_buffer unsent_;
  int directions_ = 2;
  std::uint64_t received_bytes_ = 0;
  std::chrono::seconds waited_{0};
};

}  // namespace

std::unique_ptr<Peer> MakeRelay(EventLoop& loop, Socket socket, const Tls* tls,
                                const Server::Adopter& adopt) {
  return std::make_unique<Relay>(loop, std::move(socket), tls, adopt);
}

}  // namespace sheaf::http

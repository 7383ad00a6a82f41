#include "client/socket.h"

#include <poll.h>

#include <boost/asio/connect.hpp>

#include "base/text.h"
#include "client/peer_user.h"

namespace sheaf::client {

namespace ssl = boost::asio::ssl;

bool Socket::Plain::Await(Event event, int milliseconds) {
  pollfd ready{.fd = socket.native_handle(),
               .events = static_cast<short>(event == kReadable ? POLLIN : POLLOUT)};
  return poll(&ready, 1, milliseconds) != 0;
}

void Socket::Plain::Close() {
  ErrorCode ignored;
  socket.close(ignored);
}

Status Socket::Connect() {
  tls_.reset();
  if (endpoint_.uses_tls && !trust_) SHEAF_TRY(LoadTrust());
  ErrorCode error;
  const auto addresses = Tcp::resolver(context_).resolve(
      endpoint_.host, std::to_string(endpoint_.port), Tcp::resolver::numeric_service, error);
  if (!error) error = ConnectTo(addresses);
  if (!error) plain_.socket.non_blocking(true, error);
  if (!error) plain_.socket.set_option(Tcp::no_delay(true), error);
  if (!error) plain_.socket.set_option(Tcp::socket::keep_alive(true), error);
  if (!error) return endpoint_.uses_tls ? Handshake() : Status();
  return Fail(Code::kUnavailable,
              "cannot reach a server at {}: {}. Start one with `sheaf serve`, or set V3IO_API to "
              "the address of yours",
              endpoint_.Url(), error.message());
}

bool Socket::LeadsTo(uid_t user) { return PeerUser(plain_.socket.native_handle()) == user; }

Socket::ErrorCode Socket::ConnectTo(const Tcp::resolver::results_type& addresses) {
  ErrorCode outcome;
  boost::asio::async_connect(plain_.socket, addresses,
                             [&](ErrorCode error, const auto&) { outcome = error; });
  context_.restart();
  if (endpoint_.timeout) {
    context_.run_for(*endpoint_.timeout);
    if (!context_.stopped()) Close();
  }
  context_.run();
  return outcome == boost::asio::error::operation_aborted ? boost::asio::error::timed_out : outcome;
}

Status Socket::LoadTrust() {
  ssl::context trust(ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(trust.native_handle(), TLS1_2_VERSION);
  trust.set_verify_mode(ssl::verify_peer);
  ErrorCode error;
  if (endpoint_.ca_file.empty()) {
    trust.set_default_verify_paths(error);
  } else if (trust.load_verify_file(endpoint_.ca_file, error)) {
    return Invalid("SHEAF_CA_FILE is {}, which is not a readable file of PEM certificates",
                   Quote(endpoint_.ca_file));
  }
  trust_ = std::move(trust);
  return {};
}

Status Socket::Handshake() {
  SSL* const session = tls_.emplace(plain_, trust_.value()).native_handle();
  const char* const host = endpoint_.host.c_str();
  if (SSL_set1_host(session, host) != 1) return Invalid("{} cannot be verified", Quote(host));
  ErrorCode error;
  boost::asio::ip::make_address(host, error);
  if (error) SSL_set_tlsext_host_name(session, host);
  if (!tls_->handshake(ssl::stream_base::client, error)) return {};
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    return Invalid(
        "the certificate of {} is not trusted: {}. Use a host name that it lists, and for a "
        "private authority set SHEAF_CA_FILE to that authority's certificate",
        endpoint_.Url(), X509_verify_cert_error_string(verdict));
  }
  return Fail(Code::kUnavailable,
              "cannot speak TLS with {}: {}. If the server has no --tls-cert, use http://",
              endpoint_.Url(), error.message());
}

}  // namespace sheaf::client

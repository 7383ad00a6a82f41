#include "http/tls.h"

#include <boost/asio/ssl/context.hpp>
#include <fstream>
#include <system_error>

#include "base/text.h"

namespace sheaf::http {
namespace {

namespace ssl = boost::asio::ssl;

int SelectHttp2(SSL*, const unsigned char** selected, unsigned char* size,
                const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr unsigned char kOurs[] = {2, 'h', '2'};
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(selected), size, kOurs,
                                            sizeof kOurs, offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

Result<std::shared_ptr<ssl::context>> LoadContext(const std::string& certificate_file,
                                                  const std::string& key_file) {
  for (const std::string& file : {certificate_file, key_file}) {
    if (std::ifstream(file)) continue;
    return Invalid("cannot read {}: {}", Quote(file), std::generic_category().message(errno));
  }
  auto context = std::make_shared<ssl::context>(ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // Without a callback, OpenSSL would prompt on the terminal for an encrypted key's password.
  context->set_password_callback([](std::size_t, auto) { return std::string(); });
  boost::system::error_code error;
  if (context->use_certificate_chain_file(certificate_file, error)) {
    return Invalid("{} is not a certificate in PEM form: {}", Quote(certificate_file),
                   error.message());
  }
  if (context->use_private_key_file(key_file, ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context->native_handle()) != 1) {
    return Invalid(
        "{} is not the key of the certificate {}; give that, in PEM form and without a "
        "passphrase",
        Quote(key_file), Quote(certificate_file));
  }
  return context;
}

}  // namespace

Status Tls::Load() {
  SHEAF_ASSIGN(auto http1, LoadContext(certificate_file_, key_file_));
  SHEAF_ASSIGN(auto http2, LoadContext(certificate_file_, key_file_));
  SSL_CTX_set_alpn_select_cb(http2->native_handle(), SelectHttp2, nullptr);
  const std::lock_guard lock(mutex_);
  http1_ = std::move(http1);
  http2_ = std::move(http2);
  return {};
}

std::shared_ptr<ssl::context> Tls::Context(bool for_http2) const {
  const std::lock_guard lock(mutex_);
  return for_http2 ? http2_ : http1_;
}

}  // namespace sheaf::http

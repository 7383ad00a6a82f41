#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/result.h"

namespace boost::asio::ssl {
class context;
}

namespace sheaf::http {

// A server's certificate and key, for TLS 1.2 and later. Safe to use from any thread.
class Tls {
 public:
  Tls(std::string certificate_file, std::string key_file)
      : certificate_file_(std::move(certificate_file)), key_file_(std::move(key_file)) {}

  // Reads the PEM files, for the connections to come. A failure leaves what was read before.
  Status Load();

  // Once `Load` has succeeded.
  std::shared_ptr<boost::asio::ssl::context> Context(bool for_http2) const;

 private:
  const std::string certificate_file_;
  const std::string key_file_;
  mutable std::mutex mutex_;
  std::shared_ptr<boost::asio::ssl::context> http1_;
  std::shared_ptr<boost::asio::ssl::context> http2_;
};

}  // namespace sheaf::http

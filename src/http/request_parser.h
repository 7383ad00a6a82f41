#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "http/message.h"

namespace sheaf::http {

// Fills a Request from the bytes of a connection, one request after another.
class RequestParser {
 public:
  explicit RequestParser(Request& request);
  ~RequestParser();

  // Clears the request, and expects another.
  void Reset();

  // Returns how many bytes it took. Offer the rest again when there are more.
  Result<std::size_t> Parse(std::string_view bytes);

  bool has_begun() const { return has_header_ || header_bytes_ != 0; }
  bool has_header() const { return has_header_; }
  // Once it has the header: whether the client will reuse the connection, and whether it speaks
  // HTTP/1.0.
  bool keep_alive() const { return keep_alive_; }
  bool is_old_version() const { return is_old_version_; }

 private:
  class Beast;
  struct State;

  Request& request_;
  const std::unique_ptr<State> state_;
  std::size_t header_bytes_ = 0;    // Of a header that is not complete yet.
  std::string unsupported_coding_;  // The header that names one, if any does.
  bool has_header_ = false;
  bool keep_alive_ = false;
  bool is_old_version_ = false;
};

// "OK" for 200.
std::string_view ReasonOf(int status);

}  // namespace sheaf::http

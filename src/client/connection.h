#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "client/endpoint.h"

namespace sheaf::client {

// Bytes that arrive piece by piece.
struct ByteStream {
  // Fills the start of the buffer and returns how many bytes that took: 0 only at the end.
  absl::FunctionRef<Result<std::size_t>(std::span<char>)> read;
  // The exact total, if it is known beforehand.
  std::optional<std::uint64_t> size;
};

struct Request {
  std::string_view method;
  std::string target;  // Already escaped.
  std::string_view function;
  std::string_view range;
  std::string headers;  // Any others, as whole lines.
  std::string_view body;
  const ByteStream* stream = nullptr;  // In place of `body`.
  // If set, it is called before the last byte of `body` leaves. Its failure abandons the request.
  std::function<Status()> before_end;
  // Whether a lost reply leaves the state of the store in doubt.
  bool writes = false;
};

struct ReplyHead {
  unsigned status = 0;
  std::optional<std::uint64_t> size;
  std::int64_t rows_read = 0;  // By a scan.
};

// One blocking HTTP/1.1 connection, opened when needed and kept alive. No request is sent twice.
// The network's failures are kUnavailable if nothing can have been written, and otherwise kStorage.
class Connection {
 public:
  explicit Connection(Endpoint endpoint);
  ~Connection();

  const Endpoint& endpoint() const;

  // Abandons whatever is unread of the previous reply. If the request's stream fails, the server
  // never sees the request end.
  Result<ReplyHead> Send(const Request& request);

  // The next bytes of the reply's body. It fills the buffer unless the body ends first.
  Result<std::size_t> Read(std::span<char> buffer);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sheaf::client

#pragma once

#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <memory>

#include "http/handler.h"
#include "http/stream.h"

namespace sheaf::http {

// One wait of Exchange::Suspend. It costs nothing until a timer, the socket or a waker ends it.
// Each of those shares it, since they may still be queued after the end.
class Suspension : public std::enable_shared_from_this<Suspension> {
 public:
  using Then = std::function<void(Exchange::Resumption)>;

  Suspension(Stream& stream, Then then)
      : stream_(stream), timer_(stream.socket().get_executor()), then_(std::move(then)) {}

  // `stream` has no read or write under way, and must last until `then` is called.
  static std::shared_ptr<Suspension> Begin(Stream& stream,
                                           std::chrono::steady_clock::time_point deadline,
                                           Then then);

  // Safe from any thread. It does nothing after the end.
  void EndSoon(Exchange::Resumption why);

 private:
  void WatchClient();
  void End(Exchange::Resumption why);

  Stream& stream_;
  asio::steady_timer timer_;
  const asio::io_context::executor_type loop_ = stream_.socket().get_executor();
  Then then_;  // Null after the end.
};

}  // namespace sheaf::http

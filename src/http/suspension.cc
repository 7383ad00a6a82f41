#include "http/suspension.h"

#include <boost/asio/post.hpp>
#include <utility>

namespace sheaf::http {

std::shared_ptr<Suspension> Suspension::Begin(Stream& stream,
                                              std::chrono::steady_clock::time_point deadline,
                                              Then then) {
  auto self = std::make_shared<Suspension>(stream, std::move(then));
  self->timer_.expires_at(deadline);
  self->timer_.async_wait([self](const ErrorCode&) { self->End(Exchange::Resumption::kLast); });
  self->WatchClient();
  return self;
}

void Suspension::EndSoon(Exchange::Resumption why) {
  asio::post(loop_, [self = shared_from_this(), why] { self->End(why); });
}

void Suspension::WatchClient() {
  const auto look = [this, self = shared_from_this()](const ErrorCode& error) {
    if (!then_) return;
    // The loop may still report the bytes of the request itself.
    ErrorCode ignored;
    if (!error && stream_.socket().available(ignored) == 0 && !stream_.HasLeft()) {
      return WatchClient();
    }
    End(Exchange::Resumption::kLast);
  };
  stream_.socket().async_wait(Socket::wait_read, look);
}

void Suspension::End(Exchange::Resumption why) {
  if (!then_) return;
  timer_.cancel();
  ErrorCode ignored;
  stream_.socket().cancel(ignored);
  std::exchange(then_, nullptr)(why);
}

}  // namespace sheaf::http

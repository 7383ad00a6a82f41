#pragma once

#include <functional>
#include <string_view>

#include "api/frames/call.h"
#include "api/frames/transport/call_pool.h"
#include "base/result.h"
#include "http/handler.h"

// Lets a thread of a pool serve an HTTP request from start to end. It knows nothing of Frames.
namespace sheaf::frames {

// The calls that return a Result wait for the client. Once one has failed the later ones fail too,
// and only the response may still reach it.
class HttpCall : public Call {
 public:
  // The method, target and headers; not the body.
  virtual const http::Request& request() const = 0;

  // The next `bytes` of the body, or fewer at its end. They last until the next call.
  virtual Result<std::string_view> Receive(std::size_t bytes) = 0;

  // Sends the next part of a response with status 200.
  virtual Status Send(std::string_view part) = 0;
};

// Runs on the pool, and returns the response, or the last part of one that it has begun to send.
// What it left unread of the request is discarded first, since clients listen only after sending.
// An unauthenticated client gets only a few seconds for that, as on any closing connection.
using HttpCallHandler = std::function<http::Response(HttpCall&)>;

// The reply to a request that was refused before it changed anything.
http::Response Refusal(const Error& error);

// `pool` must outlive the server's connections.
http::HandlerFactory ServeOnPool(CallPool& pool, HttpCallHandler handler, RefusalCounter count);

}  // namespace sheaf::frames

#pragma once

#include <memory>

#include "api/v3io/call.h"
#include "http/handler.h"
#include "serve/context.h"

namespace sheaf::v3io {

// V3IO's web API and Sheaf's own functions. A request runs on its connection's event loop if it
// can, and otherwise on a worker; either way, its reply waits until what it saw is durable.
class Service {
 public:
  // For a server with `loops` event loops, which must stop before this is destroyed.
  Service(const serve::Context& context, Settings settings, std::size_t loops);
  ~Service();

  http::HandlerFactory handlers();

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace sheaf::v3io

#pragma once

#include "http/event_loop.h"
#include "http/tls.h"

namespace sheaf::http {

// Speaks HTTP/1.1 on the socket. `tls` may be null.
std::unique_ptr<Peer> MakeConnection(EventLoop& loop, Socket socket, const Tls* tls,
                                     const HandlerFactory& factory);

}  // namespace sheaf::http

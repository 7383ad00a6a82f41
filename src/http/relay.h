#pragma once

#include "http/event_loop.h"
#include "http/server.h"

namespace sheaf::http {

// Copies bytes both ways between the client and a local socket that it gives to `adopt`. `tls` may
// be null.
std::unique_ptr<Peer> MakeRelay(EventLoop& loop, Socket socket, const Tls* tls,
                                const Server::Adopter& adopt);

}  // namespace sheaf::http

#include "client/peer_user.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

namespace sheaf::client {
namespace {

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

void CopyAddress(const SocketAddress& from, __be16& port, __be32 (&host)[4]) {
  if (from.any.sa_family == AF_INET) {
    port = from.v4.sin_port;
    host[0] = from.v4.sin_addr.s_addr;
  } else {
    port = from.v6.sin6_port;
    std::memcpy(host, &from.v6.sin6_addr, sizeof host);
  }
}

// The kernel's record of the TCP socket at `own` that is connected to `peer`; see sock_diag(7).
// Failing that, it may give the one that listens on that port.
std::optional<inet_diag_msg> FindSocket(const SocketAddress& own, const SocketAddress& peer) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{.header = {.nlmsg_len = sizeof request,
                       .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                       .nlmsg_flags = NLM_F_REQUEST},
            .body = {.sdiag_family = static_cast<__u8>(own.any.sa_family),
                     .sdiag_protocol = IPPROTO_TCP,
                     .id = {.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  CopyAddress(own, request.body.id.idiag_sport, request.body.id.idiag_src);
  CopyAddress(peer, request.body.id.idiag_dport, request.body.id.idiag_dst);
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return std::nullopt;
  const bool has_reply = send(kernel, &request, sizeof request, 0) == sizeof request &&
                         recv(kernel, &reply, sizeof reply, 0) == sizeof reply;
  close(kernel);
  if (!has_reply || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  return reply.body;
}

}  // namespace

std::optional<uid_t> PeerUser(int socket) {
  SocketAddress ours{};
  SocketAddress theirs{};
  socklen_t size = sizeof(SocketAddress);
  if (getsockname(socket, &ours.any, &size) != 0 || getpeername(socket, &theirs.any, &size) != 0) {
    return std::nullopt;
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  do {
    const std::optional<inet_diag_msg> other_end = FindSocket(theirs, ours);
    if (!other_end) break;
    const int state = other_end->idiag_state;
    if (state != TCP_ESTABLISHED && state != TCP_SYN_RECV) break;
    // A socket gets its inode and its owner when it is accepted.
    if (other_end->idiag_inode != 0) return other_end->idiag_uid;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } while (std::chrono::steady_clock::now() < deadline);
  return std::nullopt;
}

}  // namespace sheaf::client

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "http/handler.h"
#include "http/tls.h"

namespace sheaf::http {

struct Address {
  std::string ip;
  std::uint16_t port = 0;
  bool is_loopback = false;

  // "127.0.0.1:8081" or "[::1]:8081".
  std::string Text() const;
};

// Takes HOST:PORT, where HOST is a name, an IPv4 address, or an IPv6 address in brackets.
Result<Address> ResolveAddress(std::string_view text);

// HTTP/1.1 on any number of ports, served by a fixed number of event loops.
class Server {
 public:
  // `tls` is null for plain text. It and `capacity` must outlive the server.
  Server(std::size_t threads, Capacity& capacity, const Tls* tls = nullptr);
  ~Server();

  // Call before Start. Returns the address with the port that it got, since port 0 picks one.
  Result<Address> Listen(const Address& address, HandlerFactory factory);

  // The same for HTTP/2, which another library speaks: `adopt` gets a non-blocking socket with the
  // plain bytes of each connection, and must close it. So the same limits and TLS apply.
  using Adopter = std::function<void(int descriptor)>;
  Result<Address> Relay(const Address& address, Adopter adopt);

  void Start();
  // Accepts no more, answers the requests that have begun, and returns when all have ended. Those
  // that outlast the stop timeout are cut off.
  void Stop();

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace sheaf::http

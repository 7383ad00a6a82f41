#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "http/handler.h"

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
  explicit Server(std::size_t threads);
  ~Server();

  // Call before Start. Returns the address with the port that it got, since port 0 picks one.
  Result<Address> Listen(const Address& address, HandlerFactory factory);

  void Start();
  // Accepts no more, answers the requests that have begun, and returns when all have ended.
  void Stop();

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace sheaf::http

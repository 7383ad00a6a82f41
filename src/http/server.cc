#include "http/server.h"

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "http/connection.h"
#include "http/relay.h"

namespace sheaf::http {
namespace {

using asio::ip::tcp;
using PeerFactory = std::function<std::unique_ptr<Peer>(EventLoop&, Socket)>;

Address AddressOf(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port(), endpoint.address().is_loopback()};
}

// Accepts on the first loop, and deals the connections out to all.
class Listener {
 public:
  Listener(std::deque<EventLoop>& loops, PeerFactory factory)
      : loops_(loops),
        factory_(std::move(factory)),
        acceptor_(loops.front().io()),
        pause_(loops.front().io()) {}

  Result<Address> Open(const Address& address) {
    ErrorCode error;
    const tcp::endpoint endpoint(asio::ip::make_address(address.ip, error), address.port);
    if (!error) acceptor_.open(endpoint.protocol(), error);
    if (!error) acceptor_.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error) acceptor_.bind(endpoint, error);
    if (!error) acceptor_.listen(tcp::acceptor::max_listen_connections, error);
    if (error) {
      // A port that is taken may become free. Any other address will fail again.
      return Fail(
          error == asio::error::address_in_use ? Code::kUnavailable : Code::kInvalidArgument,
          "cannot listen on {}: {}", address.Text(), error.message());
    }
    // Each accept takes one connection a turn of the loop, and a busy loop has few turns a second.
    // Until it is seated, a connection borrows one of the descriptors that are kept for the engine.
    const std::size_t descriptors = loops_.front().capacity().limits().descriptors;
    Accept(std::clamp<std::size_t>(descriptors / 16, 1, kMostAccepts));
    return AddressOf(acceptor_.local_endpoint());
  }

  void Close() {
    ErrorCode ignored;
    acceptor_.close(ignored);
  }

 private:
  static constexpr std::size_t kMostAccepts = 1024;

  void Accept(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) AcceptOne();
  }

  void AcceptOne() {
    EventLoop& loop = loops_[accepted_++ % loops_.size()];
    acceptor_.async_accept(loop.io(), [this, &loop](const ErrorCode& error, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) return Pause(error);
      loop.Post([this, &loop, held = std::make_shared<Socket>(std::move(socket))] {
        loop.Add(factory_(loop, std::move(*held)));
      });
      AcceptOne();
    });
  }

  // Most likely the process is out of file descriptors, and trying again at once would spin.
  void Pause(const ErrorCode& error) {
    if (paused_accepts_++ > 0) return;
    LogError(fmt::format("cannot accept a connection: {}", error.message()));
    pause_.expires_after(std::chrono::milliseconds(500));
    pause_.async_wait([this](const ErrorCode&) { Accept(std::exchange(paused_accepts_, 0)); });
  }

  std::deque<EventLoop>& loops_;
  const PeerFactory factory_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::size_t accepted_ = 0;
  std::size_t paused_accepts_ = 0;
};

}  // namespace

std::string Address::Text() const {
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port)
                                           : fmt::format("[{}]:{}", ip, port);
}

Result<Address> ResolveAddress(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::int64_t port =
      colon == std::string_view::npos ? -1 : ParseInt(text.substr(colon + 1)).value_or(-1);
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (port < 0 || port > UINT16_MAX || host.empty()) {
    return Invalid("{} is not HOST:PORT with a port up to 65535, such as 127.0.0.1:8081",
                   Quote(text));
  }
  asio::io_context io;
  ErrorCode error;
  const auto found = tcp::resolver(io).resolve(std::string(host), std::to_string(port),
                                               tcp::resolver::numeric_service, error);
  if (error) {
    const bool may_pass = error == asio::error::host_not_found_try_again;
    return Fail(may_pass ? Code::kUnavailable : Code::kInvalidArgument,
                "cannot find the host {}: {}", Quote(host), error.message());
  }
  return AddressOf(found.begin()->endpoint());
}

struct Server::State {
  const Tls* tls;
  std::deque<EventLoop> loops;
  std::deque<Listener> listeners;
  std::vector<std::thread> threads;
};

Server::Server(std::size_t threads, Capacity& capacity, const Tls* tls) : state_(new State{tls}) {
  for (std::size_t i = 0; i < threads; ++i) state_->loops.emplace_back(i, capacity);
}

Server::~Server() { Stop(); }

Result<Address> Server::Listen(const Address& address, HandlerFactory factory) {
  auto make = [tls = state_->tls, factory = std::move(factory)](EventLoop& loop, Socket socket) {
    return MakeConnection(loop, std::move(socket), tls, factory);
  };
  return state_->listeners.emplace_back(state_->loops, std::move(make)).Open(address);
}

Result<Address> Server::Relay(const Address& address, Adopter adopt) {
  auto make = [tls = state_->tls, adopt = std::move(adopt)](EventLoop& loop, Socket socket) {
    return MakeRelay(loop, std::move(socket), tls, adopt);
  };
  return state_->listeners.emplace_back(state_->loops, std::move(make)).Open(address);
}

void Server::Start() {
  for (EventLoop& loop : state_->loops) state_->threads.emplace_back(&EventLoop::Run, &loop);
}

void Server::Stop() {
  if (state_->threads.empty()) return;
  // In this order, each loop has every connection that was accepted for it before it stops.
  state_->loops.front().Post([this] {
    for (Listener& listener : state_->listeners) listener.Close();
    for (EventLoop& loop : state_->loops) loop.Post([&loop] { loop.Stop(); });
  });
  for (std::thread& thread : state_->threads) thread.join();
  state_->threads.clear();
}

}  // namespace sheaf::http

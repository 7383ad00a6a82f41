#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <list>

#include "http/handler.h"

// The parts of the server that touch sockets.
namespace sheaf::http {

using Socket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

class Connection;

// Owns its connections. Only `Post` may be called from another thread.
class EventLoop final : public Loop {
 public:
  explicit EventLoop(std::size_t index);
  ~EventLoop() override;

  std::size_t index() const override { return index_; }
  void Post(std::function<void()> task) override;
  boost::asio::io_context& io() { return io_; }

  // Returns once `Stop` has been called and every connection has ended.
  void Run();
  void Serve(Socket socket, const HandlerFactory& factory);
  void Stop();

 private:
  friend class Connection;

  void Tick();
  void End(std::list<Connection>::iterator connection);

  const std::size_t index_;
  boost::asio::io_context io_{1};
  boost::asio::steady_timer timer_{io_};
  std::list<Connection> connections_;
  // Since the loop started. Cheaper to read than a clock, and exact enough for timeouts.
  std::chrono::seconds uptime_{0};
  bool stopping_ = false;
};

}  // namespace sheaf::http

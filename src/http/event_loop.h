#pragma once

#include <boost/asio/steady_timer.hpp>
#include <list>
#include <memory>

#include "http/handler.h"
#include "http/stream.h"

namespace sheaf::http {

class EventLoop;

// A client's connection, as its loop sees it.
class Peer {
 public:
  virtual ~Peer() = default;

  virtual void Start() = 0;
  // Called each second, and when the loop begins to stop. It must not end the peer.
  virtual void Tick() = 0;

 private:
  friend class EventLoop;
  std::list<std::unique_ptr<Peer>>::iterator place_;
};

// Owns its peers. Only `Post` may be called from another thread.
class EventLoop final : public Loop {
 public:
  EventLoop(std::size_t index, Capacity& capacity) : index_(index), capacity_(capacity) {}

  std::size_t index() const override { return index_; }
  void Post(std::function<void()> task) override;
  asio::io_context& io() { return io_; }
  Capacity& capacity() { return capacity_; }
  bool is_stopping() const { return stopping_; }
  bool is_past_stop_timeout() const {
    return stopping_ && std::chrono::steady_clock::now() >= stop_deadline_;
  }

  // Returns once `Stop` has been called and every peer has ended.
  void Run();
  void Stop();

  void Add(std::unique_ptr<Peer> peer);
  // Destroys it.
  void End(Peer& peer);

 private:
  void Tick();

  const std::size_t index_;
  Capacity& capacity_;
  asio::io_context io_{1};
  asio::steady_timer timer_{io_};
  std::list<std::unique_ptr<Peer>> peers_;
  bool stopping_ = false;
  std::chrono::steady_clock::time_point stop_deadline_;
};

}  // namespace sheaf::http

#include "http/event_loop.h"

#include <boost/asio/post.hpp>

namespace sheaf::http {

void EventLoop::Post(std::function<void()> task) { asio::post(io_, std::move(task)); }

void EventLoop::Run() {
  Tick();
  io_.run();
}

void EventLoop::Stop() {
  stopping_ = true;
  stop_deadline_ = std::chrono::steady_clock::now() + capacity_.limits().stop_timeout;
  for (const auto& peer : peers_) peer->Tick();
  if (peers_.empty()) io_.stop();
}

void EventLoop::Add(std::unique_ptr<Peer> peer) {
  Peer& added = *peers_.emplace_front(std::move(peer));
  added.place_ = peers_.begin();
  added.Start();
}

void EventLoop::End(Peer& peer) {
  peers_.erase(peer.place_);
  if (stopping_ && peers_.empty()) io_.stop();
}

void EventLoop::Tick() {
  for (const auto& peer : peers_) peer->Tick();
  timer_.expires_after(std::chrono::seconds(1));
  timer_.async_wait([this](const ErrorCode&) { Tick(); });
}

}  // namespace sheaf::http

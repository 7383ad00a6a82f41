#pragma once

#include <chrono>
#include <condition_variable>
#include <thread>

namespace sheaf::serve {

// A thread that runs `task` after each second's pause, until it is destroyed.
std::jthread EachSecond(auto task) {
  return std::jthread([task](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    const auto is_stopping = [&] { return stop.stop_requested(); };
    while (!never.wait_for(lock, stop, std::chrono::seconds(1), is_stopping)) task();
  });
}

}  // namespace sheaf::serve

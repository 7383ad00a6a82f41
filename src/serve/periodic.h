#pragma once

#include <chrono>
#include <thread>

#include "base/pause.h"

namespace sheaf::serve {

// A thread that runs `task` after each second's pause, until it is destroyed.
std::jthread EachSecond(auto task) {
  return std::jthread([task](const std::stop_token& stop) mutable {
    while (Pause(std::chrono::seconds(1), stop)) task();
  });
}

}  // namespace sheaf::serve

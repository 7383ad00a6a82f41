#include "base/clock.h"

#include <chrono>

namespace sheaf {
namespace {

class RealClock final : public Clock {
 public:
  Nanos Now() const override {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  }
};

}  // namespace

const Clock& SystemClock() {
  static const RealClock clock;
  return clock;
}

}  // namespace sheaf

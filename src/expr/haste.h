#pragma once

#include <cstddef>

#include "base/limits.h"

namespace sheaf::expr {

// While one that `applies` lives, its thread turns down expressions that could keep it for long,
// because a few bytes of text can ask for seconds of work. Parsing a pattern or a costly condition,
// and applying a costly update, then fail with kWouldBlock. For event loops; it does not nest.
class Haste {
 public:
  // A condition cannot give up half way, so it is judged by its size beforehand.
  static constexpr std::size_t kConditionNodes = 128;
  static constexpr std::size_t kUpdateWorkBytes = 256 * limits::kKiB;

  explicit Haste(bool applies) { applies_ = applies; }
  Haste(const Haste&) = delete;
  ~Haste() { applies_ = false; }

  static bool applies() { return applies_; }

 private:
  static inline thread_local bool applies_ = false;
};

}  // namespace sheaf::expr

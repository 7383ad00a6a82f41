#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <type_traits>

#include "base/result.h"

namespace sheaf {

// The value of a result that must have succeeded. Throws otherwise, which fails the test.
template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error("unexpected error: " + result.error().detail);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

MATCHER_P(FailsWith, code, "") {
  if (!arg) *result_listener << "whose detail is: " << arg.error().detail;
  return !arg && arg.error().code == code;
}

MATCHER_P2(FailsWith, code, text, "") {
  if (!arg) *result_listener << "whose detail is: " << arg.error().detail;
  return !arg && arg.error().code == code && arg.error().detail.find(text) != std::string::npos;
}

}  // namespace sheaf

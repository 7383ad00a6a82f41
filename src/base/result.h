#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace sheaf {

enum class Code : std::uint8_t {
  kInvalidArgument,
  kNotFound,
  kContainerNotFound,
  kConditionFailed,
  kItemExists,
  kNotEmpty,
  kStaleToken,
  kGone,       // The table was renamed, dropped or replaced while it was in use.
  kForbidden,  // The access key is valid, and does not allow it.
  kNotStream,
  kNoSuchShard,
  kFewerShards,
  kIllegalLocation,
  kTooLarge,
  kUnauthenticated,
  kNotImplemented,
  kNoSpace,         // The disk is full, and the write was refused.
  kStorage,         // A disk or stored bytes failed us.
  kUnavailable,     // Nothing was applied; trying again may work.
  kOutcomeUnknown,  // A write may or may not have been applied.
  kRestart,         // Nothing was applied; the loop around a transaction runs it again.
  kWouldBlock,      // Nothing was applied; repeat the call on a thread that may wait.
};

struct Error {
  Code code;
  // What is wrong, where, and the remedy. May be empty where the code says it all.
  std::string detail;
  // In a transaction, the index of the operation that failed.
  std::optional<std::uint32_t> operation;
};

// What `Fail` returns. Converts to any Result.
using Failure = tl::unexpected<Error>;

// A value, or the Error that prevented it.
template <typename T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};
using Status = Result<void>;

inline Failure Fail(Code code) { return Failure(Error{code}); }
inline Failure Fail(Error error) { return Failure(std::move(error)); }

[[gnu::cold]] Failure FailFormatted(Code code, fmt::string_view format, fmt::format_args args);

template <typename... Args>
Failure Fail(Code code, fmt::format_string<const Args&...> format, const Args&... args) {
  return FailFormatted(code, format, fmt::make_format_args(args...));
}

template <typename... Args>
Failure Invalid(fmt::format_string<const Args&...> format, const Args&... args) {
  return FailFormatted(Code::kInvalidArgument, format, fmt::make_format_args(args...));
}

// Says where `error` arose: its detail becomes "<place>: <detail>".
[[gnu::cold]] Failure Within(std::string_view place, Error error);

}  // namespace sheaf

// Returns from the calling function if `expression`, a Result, holds an error.
#define SHEAF_TRY(expression)                             \
  do {                                                    \
    if (auto tried = (expression); !tried) [[unlikely]] { \
      return ::sheaf::Fail(std::move(tried.error()));     \
    }                                                     \
  } while (false)

// The same, and otherwise moves the value into `target`, which may be a declaration.
#define SHEAF_ASSIGN(target, expression) \
  SHEAF_ASSIGN_THROUGH(SHEAF_JOIN(assigned_, __COUNTER__), target, expression)

#define SHEAF_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                            \
  if (!result) [[unlikely]]                              \
    return ::sheaf::Fail(std::move(result.error()));     \
  target = *std::move(result)
#define SHEAF_JOIN(a, b) SHEAF_JOIN_EXPANDED(a, b)
#define SHEAF_JOIN_EXPANDED(a, b) a##b

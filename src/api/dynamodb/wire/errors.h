#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "http/message.h"

// An error's Code gives its exception: kInvalidArgument is a ValidationException, kNotFound a
// ResourceNotFoundException, and so on.
namespace sheaf::dynamodb {

// The exceptions that no Code gives.
enum class Exception : std::uint8_t {
  kSerialization,
  kBodyTooLarge,
  kMissingAuthenticationToken,
  kIncompleteSignature,
  kUnrecognizedClient,
  kInvalidSignature,
  kLimitExceeded,
  kTableNotFound,
  kTableAlreadyExists,
  kBackupNotFound,
  kBackupInUse,
  kTransactionCanceled,
  kExpiredIterator,
  kTrimmedDataAccess,
};

// The error has the nearest Code, for the metrics, and an `operation` that no transaction reaches.
Failure RaiseFormatted(Exception exception, fmt::string_view format, fmt::format_args args);
template <typename... Args>
Failure Raise(Exception exception, fmt::format_string<const Args&...> format, const Args&... args) {
  return RaiseFormatted(exception, format, fmt::make_format_args(args...));
}
bool IsRaised(const Error& error, Exception exception);

std::string_view MessageOf(const Error& error);
// How a batch or a transaction names the error of one entry, such as "ConditionalCheckFailed".
std::string_view ReasonOf(const Error& error);

// `members` are any further ones of the body, each after a comma.
void SetError(http::Response& response, const Error& error, std::string_view members);

}  // namespace sheaf::dynamodb

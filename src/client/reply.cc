#include "client/reply.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::client {
namespace {

struct KnownError {
  std::int64_t number;
  Code code;
  // For an error that comes without a detail.
  std::string_view advice;
};

constexpr KnownError kKnownErrors[] = {
    {-1, Code::kUnauthenticated, "set V3IO_ACCESS_KEY to a key that the server knows"},
    {-2, Code::kNotFound, "`sheaf ls` on the directory above shows what is there"},
    {-5, Code::kStorage, "see the server's log, and read before repeating a write"},
    {-11, Code::kUnavailable, "nothing was applied, so try again"},
    {-13, Code::kForbidden, "set V3IO_ACCESS_KEY to a key that may do this"},
    {-17, Code::kItemExists, ""},
    {-22, Code::kInvalidArgument, ""},
    {-27, Code::kTooLarge, "send it in smaller parts"},
    {-34, Code::kNoSuchShard, ""},
    {-39, Code::kNotEmpty, "`sheaf rm -r` removes a directory with all that it holds"},
    {-43, Code::kGone, ""},
    {-95, Code::kNotImplemented, ""},
    {-116, Code::kStaleToken, "nothing was written, so read again and decide anew"},
    {-16777244, Code::kConditionFailed, "nothing was written"},
    {-369098809, Code::kItemExists, "nothing was written"},
};

}  // namespace

Result<Json> Member(Json reply, std::string_view name) {
  if (const std::optional<Json> member = reply.Find(name)) return *member;
  return Fail(Code::kStorage, "the reply has no {}; check that V3IO_API names a Sheaf server",
              name);
}

std::string_view StringMember(Json object, std::string_view name) {
  const std::optional<Json> member = object.Find(name);
  return member ? member->AsString().value_or("") : "";
}

std::optional<std::int64_t> IntMember(Json object, std::string_view name) {
  const std::optional<Json> member = object.Find(name);
  return member ? member->AsInt() : std::nullopt;
}

std::optional<Error> ParseError(Json body, std::string_view path) {
  const std::optional<std::int64_t> number = IntMember(body, "ErrorCode");
  if (!number) return std::nullopt;
  const std::string_view message = StringMember(body, "ErrorMessage");
  if (message == "Container not found") {
    return Error{Code::kContainerNotFound,
                 fmt::format("there is no container {}; a path starts with one of those that "
                             "`sheaf ls` lists, and `sheaf container create` makes more",
                             Quote(TakeUntil(path, '/')))};
  }

  const KnownError* const known = std::ranges::find(kKnownErrors, *number, &KnownError::number);
  const bool is_known = known != std::end(kKnownErrors);
  Error error{is_known ? known->code : Code::kStorage};
  if (error.code == Code::kUnauthenticated) {
    error.detail = fmt::format("the server refused the access key; {}", known->advice);
    return error;
  }
  if (!path.empty()) error.detail = fmt::format("{}: ", path);
  const std::string_view detail = StringMember(body, "Detail");
  if (const auto index = IntMember(body, "FailedOperation")) {
    error.operation = *index;
    error.detail += fmt::format("operation {} (counting from 0): ", *index);
  }
  // V3IO's messages speak of files and items. A request without a path names neither, and
  // V3IO has no words for a table that is gone. For a stream it has only an exception's name.
  if (message.ends_with("Exception") && !detail.empty())
    return Error{error.code, std::string(detail)};
  if ((path.empty() || error.code == Code::kGone) && !detail.empty()) {
    error.detail += detail;
    return error;
  }
  error.detail += error.code == Code::kTooLarge ? "Request too large" : message;
  if (!detail.empty()) {
    error.detail += fmt::format(": {}", detail);
  } else if (is_known && !known->advice.empty()) {
    error.detail += fmt::format("; {}", known->advice);
  }
  return error;
}

}  // namespace sheaf::client

#include "base/result.h"

namespace sheaf {

Failure FailFormatted(Code code, fmt::string_view format, fmt::format_args args) {
  return Failure(Error{code, fmt::vformat(format, args)});
}

Failure Within(std::string_view place, Error error) {
  error.detail = fmt::format("{}: {}", place, error.detail);
  return Failure(std::move(error));
}

}  // namespace sheaf

#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "http/message.h"
#include "model/item.h"

// Which bytes of which version of an object a GET asks for: HTTP's ranges and conditions.
namespace sheaf::v3io {

// The strong ETag of an object's version, with its quotes.
std::string EntityTag(Nanos mtime);

// kStaleToken if If-Match or If-Unmodified-Since asks for another version.
Status CheckPreconditions(const http::Request& request, Nanos mtime);

struct Slice {
  std::uint64_t begin;
  std::uint64_t end;
};

// The bytes to send, by Range and If-Range. Sets the response's status and Content-Range.
Result<Slice> SelectSlice(const http::Request& request, const ItemHeader& object,
                          http::Response& response);

}  // namespace sheaf::v3io

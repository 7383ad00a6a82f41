#pragma once

#include <optional>

#include "api/v3io/call.h"
#include "http/handler.h"
#include "store/files/files.h"

// Requests without a function on a path below a container. Like a Call, each step may be repeated
// after kWouldBlock.
namespace sheaf::v3io {

// A body moves in parts of this size, which bounds the memory that a connection takes.
inline constexpr std::size_t kPartBytes = 4 * store::kBlockBytes;

Status DeletePath(store::Session& session, const Target& target, http::Response& response);

// Returns the length of the body that GET would send.
Result<std::uint64_t> HeadPath(store::Session& session, const Target& target,
                               const http::Request& request, http::Response& response);

// PUT: writes or appends to an object, or makes a directory.
class ObjectWriter {
 public:
  explicit ObjectWriter(store::Store& store) : upload_(store) {}

  // What can be refused before the body is read.
  static Status Check(const http::Request& request);

  // Takes what it can of `request.body`, and finishes if that is complete.
  Status Step(store::Session& session, const Target& target, http::Request& request,
              http::Response& response);

 private:
  store::Upload upload_;
  std::uint64_t stored_ = 0;
};

// GET: the body, or the slice that a Range header asks for.
class ObjectReader {
 public:
  // Fills in the response's header and first part.
  static Result<ObjectReader> Open(store::Session& session, const Target& target,
                                   http::RequestState& state);

  std::uint64_t length() const { return end_ - begin_; }
  bool finished() const { return next_ == end_; }
  Status ReadPart(store::Session& session, http::RequestState& state);

 private:
  ObjectReader(store::Download download, std::uint64_t begin, std::uint64_t end)
      : download_(std::move(download)), begin_(begin), next_(begin), end_(end) {}

  store::Download download_;
  std::uint64_t begin_;
  std::uint64_t next_;
  std::uint64_t end_;
};

}  // namespace sheaf::v3io

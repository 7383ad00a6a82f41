#include "api/v3io/files/objects.h"

#include <algorithm>

#include "api/v3io/files/ranges.h"
#include "api/v3io/times.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/items/items.h"

namespace sheaf::v3io {
namespace {

constexpr std::uint64_t kNonBlockingBytes = 64 * limits::kKiB;
constexpr std::string_view kIfIdHeader = "X-Sheaf-If-Id";

Status CheckPutSize(std::uint64_t bytes) {
  if (bytes <= limits::kObjectPutBytes) return {};
  return Fail(Code::kTooLarge,
              "the PUT has at least {} bytes and the limit is {}; append the rest with Range: -1",
              bytes, limits::kObjectPutBytes);
}

Result<std::optional<std::int64_t>> NumberHeader(const http::Request& request,
                                                 std::string_view name) {
  const auto text = request.Header(name);
  if (!text) return std::nullopt;
  const std::optional<std::int64_t> number = ParseInt(*text);
  if (number >= 0) return number;
  return Invalid("the header {} must be an integer of at least 0, not {}", name, Quote(*text));
}

// What the headers ask of a PUT that has at least `bytes`.
Result<store::FileWrite> ParseWrite(const http::Request& request, std::uint64_t bytes) {
  const auto range = request.Header("range");
  if (range && range != "-1") {
    return Invalid(
        "a write takes only Range: -1, which appends, and not {}; X-Sheaf-Offset writes at an "
        "offset",
        Quote(*range));
  }
  store::FileWrite write{.append = range.has_value()};
  SHEAF_ASSIGN(write.offset, NumberHeader(request, "X-Sheaf-Offset"));
  SHEAF_ASSIGN(write.if_ctime, NumberHeader(request, kIfIdHeader));
  if (write.offset && write.append) return Invalid("give X-Sheaf-Offset or Range: -1, not both");
  if (write.offset && bytes > limits::kOffsetWriteBytes) {
    return Fail(
        Code::kTooLarge,
        "the write at an offset has at least {} bytes and the limit is {}; send it in parts", bytes,
        limits::kOffsetWriteBytes);
  }
  SHEAF_TRY(CheckPutSize(bytes));
  return write;
}

// Makes kNotFound an answer rather than a failure.
template <typename T>
Result<std::optional<T>> IfFound(Result<T> result) {
  if (result) return *std::move(result);
  if (result.error().code == Code::kNotFound) return std::nullopt;
  return Fail(std::move(result.error()));
}

// Objects share the console's origin, so a browser must never take one for a page or a script.
void AddObjectHeaders(http::Response& response, Nanos mtime) {
  response.AddHeader("Content-Type", "application/octet-stream");
  response.AddHeader("X-Content-Type-Options", "nosniff");
  response.AddHeader("Content-Security-Policy", "sandbox");
  response.AddHeader("Accept-Ranges", "bytes");
  response.AddHeader("ETag", EntityTag(mtime));
  AddVersionHeaders(response, mtime);
}

Result<store::Download> OpenDownload(store::Session& session, PathView path,
                                     const http::Request& request) {
  const auto seconds_text = request.Header("ctime-sec");
  const auto nanos_text = request.Header("ctime-nsec");
  const std::optional<std::int64_t> inode = ParseInt(path.inside());
  if (!seconds_text || !nanos_text || !inode) {
    if (store::IsOnlyDirectory(session, path)) return Fail(Code::kNotFound);
    return store::Download::Open(session, path);
  }

  const std::optional<std::int64_t> seconds = ParseInt(*seconds_text);
  const std::optional<std::int64_t> nanos = ParseInt(*nanos_text);
  if (!seconds || !nanos) return Invalid("the headers ctime-sec and ctime-nsec must be integers");
  if (*inode < 0 || *inode > UINT32_MAX || *seconds < 0 ||
      *seconds >= INT64_MAX / kNanosPerSecond || *nanos < 0 || *nanos >= kNanosPerSecond) {
    return Fail(Code::kNotFound);
  }
  return store::Download::OpenByInode(session, path.root(), *inode,
                                      *seconds * kNanosPerSecond + *nanos);
}

}  // namespace

Status DeletePath(store::Session& session, const Target& target, http::Response& response) {
  response.status = 204;
  if (!target.trailing_slash && !target.path.view().is_container()) {
    const PathView path = target.path;
    SHEAF_TRY(store::WriteItem(session, path.parent(), store::ItemRef::OfRow(path.name()),
                               {.kind = store::Write::Kind::kDelete}));
    return {};
  }
  Status removed = store::RemoveEmptyDirectory(session, target.path);
  return !removed && removed.error().code == Code::kNotFound ? Status() : removed;
}

Result<std::uint64_t> HeadPath(store::Session& session, const Target& target,
                               const http::Request& request, http::Response& response) {
  SHEAF_ASSIGN(const auto directory, IfFound(store::GetDirectory(session, target.path)));
  const bool names_directory = target.trailing_slash || target.path.view().is_container();
  if ((!directory || !names_directory) && !store::IsOnlyDirectory(session, target.path)) {
    SHEAF_ASSIGN(const auto object, IfFound(store::Download::Open(session, target.path)));
    if (object) {
      SHEAF_TRY(CheckPreconditions(request, object->mtime()));
      AddObjectHeaders(response, object->mtime());
      return object->size();
    }
  }
  if (!directory) return Fail(Code::kNotFound);
  AddVersionHeaders(response, directory->mtime);
  return 0;
}

Status ObjectWriter::Check(const http::Request& request) {
  // With these, the body is a part of the object, or none of it, or has signatures in between.
  for (const std::string_view name :
       {"Content-Range", "X-amz-copy-source", "X-amz-decoded-content-length"}) {
    if (request.Header(name)) {
      return Invalid(
          "a write does not take the header {}; send the whole object, or append to it with Range: "
          "-1",
          name);
    }
  }
  SHEAF_TRY(ParseWrite(request, request.content_length.value_or(0)));
  return {};
}

Status ObjectWriter::Step(store::Session& session, const Target& target, http::Request& request,
                          http::Response& response) {
  const PathView path = target.path;
  if (path.is_container()) {
    return Invalid("a write needs a name after the container, or an X-v3io-function header");
  }
  SHEAF_ASSIGN(const store::FileWrite write, ParseWrite(request, stored_ + request.body.size()));
  if (stored_ == 0 && request.body.size() >= store::kBlockBytes) {
    SHEAF_TRY(store::FindTable(session, path.parent()));
  }
  if (!request.body_complete) {
    SHEAF_ASSIGN(const std::size_t taken, upload_.Add(session, request.body));
    request.body.erase(0, taken);
    stored_ += taken;
    return {};
  }
  if (target.trailing_slash && !write.append && !write.offset && stored_ == 0 &&
      request.body.empty()) {
    return store::MakeDirectory(session, path);
  }
  SHEAF_ASSIGN(const Nanos mtime, upload_.Commit(session, path, request.body, write));
  AddVersionHeaders(response, mtime);
  return {};
}

Result<ObjectReader> ObjectReader::Open(store::Session& session, const Target& target,
                                        http::RequestState& state) {
  const http::Request& request = state.request;
  http::Response& response = state.response;
  SHEAF_ASSIGN(const auto id, NumberHeader(request, kIfIdHeader));
  SHEAF_ASSIGN(auto found, IfFound(OpenDownload(session, target.path, request)));
  SHEAF_TRY(store::CheckSameItem(found ? &found->header() : nullptr, id));
  if (!found) return Fail(Code::kNotFound);
  store::Download& download = *found;
  SHEAF_TRY(CheckPreconditions(request, download.mtime()));
  SHEAF_ASSIGN(const Slice slice, SelectSlice(request, download.header(), response));
  AddObjectHeaders(response, download.mtime());
  ObjectReader reader(std::move(download), slice.begin, slice.end);
  SHEAF_TRY(reader.ReadPart(session, state));
  return reader;
}

Status ObjectReader::ReadPart(store::Session& session, http::RequestState& state) {
  // Parts end where blocks usually do, so that none is read twice.
  std::uint64_t stop = std::min(end_, (next_ / kPartBytes + 1) * kPartBytes);
  // A snapshot is as blocking as the session that took it, so only a lone part stays on a loop.
  if (length() > kNonBlockingBytes || stop - next_ != length()) {
    SHEAF_TRY(session.RequireBlocking());
    // A part stays in memory until its client reads it, so stalled readers must leave enough.
    state.memory.Release();
    if (!state.memory.GrowIfMostlyFree(stop - next_)) {
      stop = next_ + limits::kUncountedBytes;
      std::string().swap(state.response.body);
    }
  }
  SHEAF_TRY(download_.Read(next_, stop, state.response.body));
  next_ = stop;
  return {};
}

}  // namespace sheaf::v3io

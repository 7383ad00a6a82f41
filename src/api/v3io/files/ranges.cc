#include "api/v3io/files/ranges.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"

namespace sheaf::v3io {
namespace {

// In seconds since 1970.
std::optional<std::int64_t> ParseHttpDate(std::string_view text) {
  std::tm utc{};
  if (strptime(std::string(text).c_str(), "%a, %d %b %Y %H:%M:%S GMT", &utc) == nullptr) {
    return std::nullopt;
  }
  return timegm(&utc);
}

bool ListsTag(std::string_view tags, std::string_view tag) {
  while (!tags.empty()) {
    const std::string_view listed = Trim(TakeUntil(tags, ','));
    if (listed == tag || listed == "*") return true;
  }
  return false;
}

// A date has whole seconds, so it names a version only of an object that was written once.
bool IsCurrentVersion(std::string_view validator, const ItemHeader& object) {
  return validator == EntityTag(object.mtime) ||
         (object.ctime == object.mtime &&
          ParseHttpDate(validator) == object.mtime / kNanosPerSecond);
}

struct ByteRange {
  Slice slice;    // Clipped to the object.
  bool has_ends;  // It is like bytes=4-9, which V3IO's clients send as well as others.
  bool is_v3io;   // It is like bytes=4 or bytes=4-3, which HTTP does not have.
};

Result<ByteRange> ParseRange(std::string_view header, std::uint64_t size) {
  const auto clip = [size](std::uint64_t offset) { return std::min(offset, size); };
  std::string_view last = header;
  if (EqualsIgnoringCase(TakeUntil(last, '='), "bytes")) {
    const std::string_view first = TakeUntil(last, '-');
    const std::optional<std::int64_t> from = ParseInt(first);
    const std::optional<std::int64_t> to = ParseInt(last);
    if (first.empty() && to >= 0) return ByteRange{{size - clip(*to), size}};
    // V3IO's Go client asks for the rest by ending one before the start.
    if (from && (last.empty() || to == *from - 1)) {
      return ByteRange{.slice = {clip(*from), size}, .is_v3io = !header.ends_with('-')};
    }
    if (from && to >= from) {
      return ByteRange{.slice = {clip(*from), clip(*to + std::uint64_t{1})}, .has_ends = true};
    }
  }
  return Invalid("the Range {} is not one range like bytes=4-9, bytes=4- or bytes=-4",
                 Quote(header));
}

// V3IO's clients do not name themselves. The Go one is built on fasthttp. The Python one always
// sends V3IO's header for the key, through http.client, which sends no User-Agent, or through
// aiohttp or requests. Sheaf's mount and connectors guard each read with an Id.
bool ComesFromV3ioClient(const http::Request& request) {
  const std::string_view agent = request.Header("user-agent").value_or("");
  if (agent == "fasthttp" || request.Header("x-sheaf-if-id")) return true;
  return request.Header("x-v3io-session-key") &&
         (agent.empty() || agent.starts_with("Python/") || agent.starts_with("python-requests/"));
}

}  // namespace

std::string EntityTag(Nanos mtime) { return fmt::format(R"("{}")", mtime); }

Status CheckPreconditions(const http::Request& request, Nanos mtime) {
  const auto changed = [](std::string_view header) {
    return Fail(Code::kStaleToken, "the object is not the version that {} asks for; read it anew",
                header);
  };
  if (const auto tags = request.Header("if-match")) {
    return ListsTag(*tags, EntityTag(mtime)) ? Status() : changed("If-Match");
  }
  const auto text = request.Header("if-unmodified-since");
  if (!text) return {};
  const std::optional<std::int64_t> since = ParseHttpDate(*text);
  if (!since) {
    return Invalid("If-Unmodified-Since is {}; give a date as in Last-Modified", Quote(*text));
  }
  return mtime / kNanosPerSecond <= *since ? Status() : changed("If-Unmodified-Since");
}

Result<Slice> SelectSlice(const http::Request& request, const ItemHeader& object,
                          http::Response& response) {
  const std::uint64_t size = object.body.size;
  const auto header = request.Header("range");
  const auto validator = request.Header("if-range");
  if (!header || (validator && !IsCurrentVersion(*validator, object))) return Slice{0, size};

  SHEAF_ASSIGN(const ByteRange range, ParseRange(*header, size));
  const Slice slice = range.slice;
  // V3IO answers 200 once the end is reached, and its clients read on for as long as they get 206.
  const bool ends_with_200 =
      !validator && (range.is_v3io || (range.has_ends && ComesFromV3ioClient(request)));
  if (slice.begin < slice.end) {
    response.status = ends_with_200 && slice.end == size ? 200 : 206;
    response.AddHeader("Content-Range",
                       fmt::format("bytes {}-{}/{}", slice.begin, slice.end - 1, size));
  } else if (!ends_with_200 && size > 0) {
    response.status = 416;
    response.AddHeader("Content-Range", fmt::format("bytes */{}", size));
  }
  return slice;
}

}  // namespace sheaf::v3io

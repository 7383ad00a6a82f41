#include "api/dynamodb/wire/compression.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "api/dynamodb/wire/errors.h"
#include "base/text.h"

namespace sheaf::dynamodb {

Status CheckBodySize(std::uint64_t bytes) {
  if (bytes <= limits::kJsonBodyBytes) return {};
  return Raise(Exception::kBodyTooLarge,
               "the request's body has at least {} bytes and the limit is {}; send less at a time",
               bytes, limits::kJsonBodyBytes);
}

Status Inflate(std::string_view encoding, std::string& body, http::MemoryShare& memory) {
  if (!EqualsIgnoringCase(encoding, "gzip") && !EqualsIgnoringCase(encoding, "deflate")) {
    return Raise(Exception::kSerialization, "Content-Encoding is {}; use gzip, deflate or none",
                 Quote(encoding));
  }
  constexpr int kWindowWithEitherHeader = MAX_WBITS + 32;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(body.data()),
                  .avail_in = static_cast<uInt>(body.size())};
  int state = inflateInit2(&stream, kWindowWithEitherHeader);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, &inflateEnd);
  std::string plain;
  while (state == Z_OK) {
    if (stream.avail_out == 0) {
      const std::size_t done = plain.size();
      const std::size_t room = std::min(2 * done + 4 * limits::kKiB, limits::kJsonBodyBytes + 1);
      SHEAF_TRY(memory.GrowTo(body.size() + room));
      plain.resize(room);
      stream.next_out = reinterpret_cast<Bytef*>(plain.data() + done);
      stream.avail_out = static_cast<uInt>(room - done);
    }
    state = inflate(&stream, Z_NO_FLUSH);
    SHEAF_TRY(CheckBodySize(plain.size() - stream.avail_out));
    // One gzip stream may follow another.
    if (state == Z_STREAM_END && stream.avail_in != 0) state = inflateReset(&stream);
  }
  plain.erase(plain.size() - stream.avail_out);
  if (state != Z_STREAM_END) {
    return Raise(Exception::kSerialization, "the body is not whole {}; send it again", encoding);
  }
  body = std::move(plain);
  return {};
}

}  // namespace sheaf::dynamodb

#include "import/gzip.h"

#include <zlib.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/limits.h"

namespace sheaf::importing {

Result<bool> IsGzip(const File& file) {
  char buffer[2];
  SHEAF_ASSIGN(const std::span<char> read, file.Read(0, buffer));
  return std::string_view(read.data(), read.size()) == "\x1F\x8B";
}

Result<File> Gunzip(const File& file) {
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  z_stream stream{};
  int state = inflateInit2(&stream, kWindowWithGzipHeader);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, &inflateEnd);
  SHEAF_ASSIGN(File plain, File::Scratch());
  std::vector<char> in(256 * limits::kKiB);
  std::vector<char> out(limits::kMiB);
  for (std::uint64_t offset = 0; state == Z_OK || state == Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      SHEAF_ASSIGN(const std::span<char> piece, file.Read(offset, in));
      offset += piece.size();
      stream.next_in = reinterpret_cast<Bytef*>(piece.data());
      stream.avail_in = static_cast<uInt>(piece.size());
    }
    if (state == Z_STREAM_END) {
      if (stream.avail_in == 0) return plain;
      inflateReset(&stream);
    }
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = static_cast<uInt>(out.size());
    state = inflate(&stream, Z_NO_FLUSH);
    SHEAF_TRY(plain.Append({out.data(), out.size() - stream.avail_out}));
  }
  return Invalid("is gzip that is {}; copy or download it again",
                 state == Z_BUF_ERROR ? "cut short" : "damaged");
}

}  // namespace sheaf::importing

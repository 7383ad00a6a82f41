#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Building and reading binary formats.
namespace sheaf {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T LoadLittle(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T>
void StoreLittle(char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

template <typename T>
void AppendLittle(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Big-endian numbers sort as their bytes do, so keys use them.
inline void AppendBig64(std::string& out, std::uint64_t value) {
  AppendLittle(out, __builtin_bswap64(value));
}

inline std::uint64_t LoadBig64(const char* bytes) {
  return __builtin_bswap64(LoadLittle<std::uint64_t>(bytes));
}

// Seven bits a byte, lowest first; the top bit says that more follow.
inline void AppendVarint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendVarint(out, bytes.size());
  out.append(bytes);
}

// Reads what the Append functions wrote. Past the end it yields zeros and `ok()` turns false, so
// a decoder checks once, after its last read.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      size = 0;
      rest_ = {};
    }
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T Little() {
    const std::string_view bytes = Take(sizeof(T));
    return bytes.empty() ? T{} : LoadLittle<T>(bytes.data());
  }

  std::uint8_t Byte() { return Little<std::uint8_t>(); }
  std::uint64_t Big64() { return __builtin_bswap64(Little<std::uint64_t>()); }
  std::string_view Sized() { return Take(Varint()); }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = Byte();
      value |= std::uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    ok_ = false;
    return 0;
  }

  std::string_view rest() const { return rest_; }
  bool ok() const { return ok_; }
  // Every byte was read, and no more.
  bool finished() const { return ok_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Empties a reused buffer, and gives back its memory if one large use inflated it.
inline void Recycle(std::string& buffer) {
  if (buffer.capacity() > 64 * 1024) std::string().swap(buffer);
  buffer.clear();
}

}  // namespace sheaf

#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "model/value.h"

// A value as a tag and a payload, in a record or in a document. Only this folder needs it.
// docs/internals/storage-format.md gives the bytes.
namespace sheaf::codec {

// Stored, so never renumbered.
enum Tag : std::uint8_t {
  kInt = 1,
  kDouble = 2,
  kFalse = 3,
  kTrue = 4,
  kString = 5,
  kBlob = 6,
  kTimestamp = 7,
  // Format 2.
  kNull = 8,
  kDecimal = 9,
  kList = 10,
  kMap = 11,
  kStringSet = 12,
  kNumberSet = 13,
  kBinarySet = 14,
  kFloats = 15,
};
inline constexpr std::size_t kTimestampBytes = 12;

// The result's lowest bit says whether format 1 has this tag with a payload of this size.
inline unsigned AllowedInFormat1(std::uint8_t tag, std::size_t size) {
  // Bit n is set if a value of this tag may have n bytes; bit 15 stands for 15 and more.
  static constexpr std::uint16_t kAllowedSizes[256] = {
      0, 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8, 1 << 8, 1, 1, 0xFFFF, 0xFFFF, 1 << kTimestampBytes};
  return kAllowedSizes[tag] >> std::min<std::size_t>(size, 15);
}

std::size_t PayloadBytes(const Value& value);

// Writes the tag and the payload, and returns their end. May scribble on the 8 bytes after it.
char* Store(char* out, const Value& value);

// Whether Store could have written the tag and payload in `stored`, which holds a tag at least,
// with lists and maps up to `levels` deep. Text is not checked for UTF-8.
bool IsCanonical(std::string_view stored, std::size_t levels);

// Reads a well-formed tag and payload. Both this and IsCanonical may read the 6 bytes before them.
Value Load(std::string_view stored);

}  // namespace sheaf::codec

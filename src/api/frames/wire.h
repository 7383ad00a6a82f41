#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

// What frames.proto cannot say, and a way to read a message where it lies.
namespace sheaf::frames {

// A column's `dtype`.
enum class ColumnType : std::uint8_t { kInteger = 1, kFloat, kString, kTime, kBoolean, kNull };

inline constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

// Steps through the fields of a protobuf message. The generated classes would copy a frame into
// objects of up to fifty times its size.
class WireFields {
 public:
  enum class Encoding : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  explicit WireFields(std::string_view message = {}) : reader_(message) {}

  // False at the end, and where the message is malformed: check `ok` then.
  bool Next() {
    if (reader_.rest().empty()) return false;
    const std::uint64_t tag = reader_.Varint();
    number_ = tag >> 3;
    encoding_ = static_cast<Encoding>(tag & 7);
    const char* const start = reader_.rest().data();
    if (encoding_ == Encoding::kVarint) {
      reader_.Varint();
      bytes_ = reader_.ok() ? std::string_view(start, reader_.rest().data()) : std::string_view();
    } else if (encoding_ == Encoding::kBytes) {
      bytes_ = reader_.Sized();
    } else if (encoding_ == Encoding::kFixed64 || encoding_ == Encoding::kFixed32) {
      bytes_ = reader_.Take(encoding_ == Encoding::kFixed64 ? 8 : 4);
    } else {
      number_ = 0;
    }
    return ok();
  }

  // Moves to the next field of that number.
  bool Find(std::uint64_t number) {
    while (Next()) {
      if (number_ == number) return true;
    }
    return false;
  }

  bool ok() const { return reader_.ok() && number_ != 0; }

  std::uint64_t number() const { return number_; }
  Encoding encoding() const { return encoding_; }
  // The value as it is encoded, without a length. So a lone number looks like a packed list of one.
  std::string_view bytes() const { return bytes_; }
  std::uint64_t integer() const { return ByteReader(bytes_).Varint(); }

 private:
  ByteReader reader_;
  std::uint64_t number_ = 1;
  Encoding encoding_ = Encoding::kVarint;
  std::string_view bytes_;
};

}  // namespace sheaf::frames

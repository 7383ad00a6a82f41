#include "store/keys/image_keys.h"

#include <charconv>

namespace sheaf::store {
namespace {

constexpr char kImageBit = '\x80';
constexpr std::size_t kMomentDigits = 16;
constexpr std::size_t kImagePrefixBytes = engine::kKeyHeaderBytes + kMomentDigits;

}  // namespace

std::string ImageKey(Nanos moment, std::string_view key) {
  if (key >= OrdinaryRows().end) return ImageRows().end;
  if (key < OrdinaryRows().begin) return ImageRows().begin;
  std::string image(key);
  image.front() |= kImageBit;
  if (image.size() >= engine::kKeyHeaderBytes) {
    image.insert(engine::kKeyHeaderBytes, fmt::format("{:016x}", moment));
  }
  return image;
}

void SetKeyOfImage(std::string& key, std::string_view image) {
  key.assign(image).erase(engine::kKeyHeaderBytes, kMomentDigits);
  key.front() ^= kImageBit;
}

Nanos MomentOfImage(std::string_view image) {
  Nanos moment = 0;
  if (image.size() <= kImagePrefixBytes) return moment;
  const char* const digits = image.data() + engine::kKeyHeaderBytes;
  return std::from_chars(digits, digits + kMomentDigits, moment, 16).ptr == digits + kMomentDigits
             ? moment
             : 0;
}

std::string NextImageOf(Nanos moment, std::string_view image) {
  const std::string_view header = image.substr(0, engine::kKeyHeaderBytes);
  std::string first = fmt::format("{}{:016x}", header, moment);
  return first > image ? first : engine::KeyRange::Prefixed(header).end;
}

std::string AfterImagesLike(std::string_view image) {
  return engine::KeyRange::Prefixed(image.substr(0, kImagePrefixBytes)).end;
}

}  // namespace sheaf::store

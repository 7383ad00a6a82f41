#include "model/array.h"

#include <cmath>

#include "model/numbers.h"

namespace sheaf {
namespace {

struct ArrayHeader {
  static constexpr std::uint32_t kMagic = 11'223'344;
  static constexpr std::uint32_t kVersion = 1;
  static constexpr std::uint32_t kInts = 259;
  static constexpr std::uint32_t kDoubles = 261;

  std::uint32_t magic;
  std::uint32_t version;
  std::uint32_t element_bytes;
  std::uint32_t type;
};

}  // namespace

void StoreArrayHeader(char* out, ElementType type, std::size_t size) {
  if (type == ElementType::kFloat) return;
  StoreLittle(out,
              ArrayHeader{ArrayHeader::kMagic, ArrayHeader::kVersion,
                          static_cast<std::uint32_t>(size * ElementBytes(type)),
                          type == ElementType::kInt ? ArrayHeader::kInts : ArrayHeader::kDoubles});
}

std::optional<ArrayView> ArrayView::Of(const Value& value) {
  if (value.type() == Value::Type::kFloats) return ArrayView(ElementType::kFloat, value.bytes());
  if (value.type() != Value::Type::kBlob || value.bytes().size() < sizeof(ArrayHeader)) {
    return std::nullopt;
  }
  const auto header = LoadLittle<ArrayHeader>(value.bytes().data());
  const std::string_view elements = value.bytes().substr(sizeof header);
  if (header.magic != ArrayHeader::kMagic || header.version != ArrayHeader::kVersion ||
      header.element_bytes != elements.size() || elements.size() % sizeof(double) != 0 ||
      (header.type != ArrayHeader::kInts && header.type != ArrayHeader::kDoubles)) {
    return std::nullopt;
  }
  return ArrayView(header.type == ArrayHeader::kInts ? ElementType::kInt : ElementType::kDouble,
                   elements);
}

bool ArrayBuilder::Add(const Value& number) {
  if (!number.is_number()) return false;
  if (type_ == ElementType::kInt) {
    const std::optional<std::int64_t> whole = ExactInt(number);
    if (whole) AppendLittle(bytes_, *whole);
    return whole.has_value();
  }
  const double nearest = NearestDouble(number);
  if (type_ == ElementType::kDouble) {
    AppendLittle(bytes_, nearest);
    return true;
  }
  const auto narrow = static_cast<float>(nearest);
  if (std::isinf(narrow) && !std::isinf(nearest)) return false;
  AppendLittle(bytes_, narrow);
  return true;
}

Value ArrayBuilder::Finish() {
  if (type_ == ElementType::kFloat) return Value::Floats(bytes_);
  StoreArrayHeader(bytes_.data(), type_,
                   (bytes_.size() - sizeof(ArrayHeader)) / ElementBytes(type_));
  return Value::Blob(bytes_);
}

}  // namespace sheaf

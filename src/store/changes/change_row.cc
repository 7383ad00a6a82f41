#include "store/changes/change_row.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kInlineImageBytes = 32 * limits::kKiB;
constexpr std::size_t kLargestImageBytes = 2 * limits::kItemBytes;
static_assert(2 * kLargestImageBytes / engine::kValueBytes <= 256, "a part's number is a byte");

Failure DamagedChange() { return Fail(Code::kStorage, "a row of a change feed is damaged"); }

}  // namespace

void ChangeRowWriter::Append(engine::Transaction& transaction, std::uint64_t table,
                             std::uint8_t slice, const ChangeRow& change) {
  row_.clear();
  AppendLittle(row_, change.kind);
  AppendLittle(row_, change.item_slice);
  AppendVarint(row_, change.stamp - change.transaction);
  AppendSized(row_, change.name);
  AppendVarint(row_, change.old_image.size());
  AppendVarint(row_, change.new_image.size());
  const ChangeKey key{table, slice, change.stamp};
  if (change.old_image.size() + change.new_image.size() <= kInlineImageBytes) {
    row_.append(change.old_image).append(change.new_image);
  } else {
    const std::string images = std::string(change.old_image).append(change.new_image);
    for (std::size_t at = 0; at < images.size(); at += engine::kValueBytes) {
      transaction.Append(key.PartKey(at / engine::kValueBytes),
                         std::string_view(images).substr(at, engine::kValueBytes));
    }
  }
  key.Write(key_);
  transaction.Append(key_, row_);
}

Status StoredChange::Decode(std::string_view key, std::string_view row) {
  const std::optional<ChangeKey> parsed = ChangeKey::Parse(key);
  if (!parsed) return DamagedChange();
  key_ = *parsed;
  ByteReader reader(row);
  change_ = {.kind = reader.Little<ChangeKind>(), .item_slice = reader.Byte(), .stamp = key_.stamp};
  const std::uint64_t since_first_stamp = reader.Varint();
  change_.name = reader.Sized();
  old_bytes_ = reader.Varint();
  new_bytes_ = reader.Varint();
  if (!reader.ok() || change_.kind < ChangeKind::kInsert || change_.kind > ChangeKind::kDrop ||
      change_.item_slice > kCommonSlice ||
      (key_.slice != kCommonSlice && key_.slice != change_.item_slice) ||
      since_first_stamp > static_cast<std::uint64_t>(key_.stamp) || !IsUtf8(change_.name) ||
      std::max(old_bytes_, new_bytes_) > kLargestImageBytes ||
      reader.rest().size() != (has_long_images() ? 0 : image_bytes())) {
    return DamagedChange();
  }
  change_.transaction = key_.stamp - static_cast<Nanos>(since_first_stamp);
  if (!has_long_images()) CutImages(reader.rest());
  return {};
}

bool StoredChange::has_long_images() const { return image_bytes() > kInlineImageBytes; }

Status StoredChange::LoadImages(engine::PointReader& reader) {
  if (!has_long_images()) return {};
  long_images_.clear();
  std::string part;
  for (std::size_t number = 0; number * engine::kValueBytes < image_bytes(); ++number) {
    SHEAF_ASSIGN(const bool found, reader.Get(key_.PartKey(number), part));
    if (!found) break;
    long_images_.append(part);
  }
  if (long_images_.size() != image_bytes()) {
    return Fail(Code::kStorage, "a part of a change's images is missing");
  }
  CutImages(long_images_);
  return {};
}

void StoredChange::CutImages(std::string_view images) {
  change_.old_image = images.substr(0, old_bytes_);
  change_.new_image = images.substr(old_bytes_);
}

}  // namespace sheaf::store

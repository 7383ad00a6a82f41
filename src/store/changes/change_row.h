#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "store/keys/change_keys.h"

// A change as it is stored. Long images continue in rows of their own, so that a walk through
// changes reads only short rows.
namespace sheaf::store {

// The numbers are stored.
enum class ChangeKind : std::uint8_t { kInsert = 1, kUpdate, kDelete, kExpire, kDrop };

struct ChangeRow {
  ChangeKind kind = ChangeKind::kInsert;
  std::uint8_t item_slice = kCommonSlice;  // That of its item. A drop concerns every slice.
  Nanos stamp = 0;
  Nanos transaction = 0;  // The first stamp that its transaction took.
  std::string_view name;  // The path from the table to the item, or to the dropped partition.
  // Records as readers saw them, each empty if there is none or the feed does not keep it.
  std::string_view old_image;
  std::string_view new_image;
};

// Writes changes. It reuses its memory from one to the next.
class ChangeRowWriter {
 public:
  void Append(engine::Transaction& transaction, std::uint64_t table, std::uint8_t slice,
              const ChangeRow& change);

 private:
  std::string key_;
  std::string row_;
};

// Reads one stored change. Each failure is kStorage, or the reader's.
class StoredChange {
 public:
  // It then refers to `row`.
  Status Decode(std::string_view key, std::string_view row);

  // Its images are empty until long ones have been loaded.
  const ChangeRow& change() const { return change_; }
  std::size_t image_bytes() const { return old_bytes_ + new_bytes_; }
  bool has_long_images() const;
  Status LoadImages(engine::PointReader& reader);

 private:
  void CutImages(std::string_view images);

  ChangeKey key_;
  ChangeRow change_;
  std::size_t old_bytes_ = 0;
  std::size_t new_bytes_ = 0;
  std::string long_images_;
};

}  // namespace sheaf::store

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/converter.h"
#include "import/sorter.h"
#include "store/keys/key_codec.h"

namespace sheaf::importing {

// Rows of one layout as a request holds them, put in the order in which their table stores them.
// The server writes neighbouring rows far faster than scattered ones.
class RowSpool {
 public:
  RowSpool();

  // Adds the converter's last row. It must not be full.
  Status Add(const Converter& row);
  bool is_full() const { return rows_.bytes() >= capacity_; }
  std::int64_t size() const { return size_; }

  // As Sorter::Drain. Rows have equal keys if they are of one item.
  Status Drain(absl::FunctionRef<Status(std::string_view key, std::string_view row)> visit);

 private:
  void AppendRow(std::string& out, const Converter& row) const;
  static void AppendPut(std::string& out, const Converter& row);

  const std::uint64_t capacity_;
  Sorter rows_;
  std::int64_t size_ = 0;
  // One for each of a row's values.
  std::vector<std::optional<Value::Type>> untagged_types_;

  // Reused from row to row.
  store::ItemKey item_key_;
  store::ItemName item_name_;
  std::string key_;
  std::string encoded_;
};

}  // namespace sheaf::importing

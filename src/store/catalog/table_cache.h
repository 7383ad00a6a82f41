#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/hash.h"
#include "store/catalog/table.h"

namespace sheaf::store {

// Existing tables by path, for one epoch of the gate. When it is full, it starts afresh.
class TableCache {
 public:
  struct Entry {
    Table table;  // Without its path.
    // Whoever uses the entry has seen the catalog as of this ticket.
    engine::Ticket ticket = 0;
  };

  explicit TableCache(std::size_t budget_bytes) : budget_(budget_bytes) {}

  // Null if there is none. It lasts until the next `Put`.
  const Entry* Find(std::uint64_t epoch, PathView path) const {
    if (epoch != epoch_) return nullptr;
    const auto found = entries_.find(path.text());
    return found == entries_.end() ? nullptr : &found->second;
  }

  // `epoch` is the gate's from before the entry was read.
  void Put(std::uint64_t epoch, PathView path, Entry entry) {
    if (epoch < epoch_) return;
    if (std::exchange(epoch_, epoch) != epoch || used_ > budget_) {
      entries_ = Entries();
      used_ = 0;
    }
    entry.table.path = {};
    if (entries_.insert_or_assign(std::string(path.text()), entry).second) {
      used_ += path.text().size() + 2 * sizeof(Entry) + BytesOf(entry.table.definition.keys);
    }
  }

 private:
  // A table's schema is counted with the table, and not again with each of its partitions.
  static std::size_t BytesOf(const SharedKeyRule& keys) {
    if (keys == nullptr) return 0;
    const bool owns_schema = keys->schema != nullptr && keys->partition_values.empty();
    return 2 * sizeof(KeyRule) + (owns_schema ? keys->schema->fields.size() * sizeof(Field) : 0);
  }

  struct PathHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view path) const { return Hash(path); }
  };
  using Entries = std::unordered_map<std::string, Entry, PathHash, std::equal_to<>>;

  const std::size_t budget_;
  std::uint64_t epoch_ = 0;
  std::size_t used_ = 0;
  Entries entries_;
};

}  // namespace sheaf::store

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace sheaf::engine::rocks {

// RocksDB's internal key: a row's key, and a tag that is higher for each later write of that row.
// Later writes come first.
struct VersionedKey {
  static VersionedKey Decode(std::string_view internal_key);
  // A write buffer's entry starts with the size of its internal key, as a varint.
  static VersionedKey OfEntry(const char* entry);

  bool operator<(const VersionedKey& other) const {
    const int order = key.compare(other.key);
    return order != 0 ? order < 0 : tag > other.tag;
  }

  std::string_view key;
  std::uint64_t tag = 0;
};

// A B+-tree of a write buffer's entries, which must outlive it and have distinct keys.
//
// A search of RocksDB's skip list waits for memory at some twenty entries. A node here keeps eight
// bytes of each key, after those that its whole range shares, so a search reads hardly any entry.
class EntryTree {
 public:
  using Entries = std::span<const char*>;

  EntryTree();
  ~EntryTree();

  void Insert(const char* entry);

  // Both fill the start of `found` and return how far, which is short of its end only if no more
  // entries are there. A null bound stands for none.
  // The entries at or above the bound, in ascending order.
  std::size_t From(const VersionedKey* bound, Entries found) const;
  // The entries below the bound, in descending order.
  std::size_t Below(const VersionedKey* bound, Entries found) const;

  // The memory of the nodes.
  std::size_t bytes() const { return bytes_; }

 private:
  struct Node;

  std::unique_ptr<Node> root_;
  Node* last_leaf_;  // It took the last entry, and in a sorted run takes the next.
  std::string_view last_key_;
  std::size_t bytes_;
};

}  // namespace sheaf::engine::rocks

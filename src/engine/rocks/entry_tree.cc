#include "engine/rocks/entry_tree.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/bytes.h"

namespace sheaf::engine::rocks {

VersionedKey VersionedKey::Decode(std::string_view internal_key) {
  const std::size_t size = internal_key.size() - sizeof tag;
  return {{internal_key.data(), size}, LoadLittle<std::uint64_t>(internal_key.data() + size)};
}

VersionedKey VersionedKey::OfEntry(const char* entry) {
  // No internal key is shorter than its tag, so these bytes are there.
  ByteReader reader({entry, sizeof tag});
  const std::size_t size = reader.Varint();
  return Decode({reader.rest().data(), size});
}

// It covers the keys from `low` up to `high`. In an inner node, entry i is the `low` of child i
// + 1.
struct EntryTree::Node {
  static constexpr std::size_t kCapacity = 64;
  static constexpr std::size_t kTiesFetched = 8;

  bool is_leaf() const { return children.empty(); }
  bool is_full() const { return size == kCapacity; }

  bool Covers(const VersionedKey& key) const {
    return (low == nullptr || !(key < VersionedKey::OfEntry(low))) &&
           (high == nullptr || key < VersionedKey::OfEntry(high));
  }

  // Heads are in the order of their keys, though different keys may have the same one.
  std::uint64_t HeadOf(std::string_view key) const {
    std::uint64_t head = 0;
    if (key.size() >= shared + sizeof head) {
      head = LoadLittle<std::uint64_t>(key.data() + shared);
    } else {
      key.copy(reinterpret_cast<char*>(&head), sizeof head, shared);
    }
    return __builtin_bswap64(head);
  }

  // How many entries lie below a key that this node covers.
  std::size_t CountBelow(const VersionedKey& key) const {
    const std::uint64_t head = HeadOf(key.key);
    // Without a branch to guess, the processor asks for all these bytes at once.
    std::size_t lower = 0;
    std::size_t not_higher = 0;
    for (std::size_t i = 0; i < size; ++i) {
      lower += heads[i] < head ? 1 : 0;
      not_higher += heads[i] <= head ? 1 : 0;
    }
    for (std::size_t i = lower; i < std::min(not_higher, lower + kTiesFetched); ++i) {
      __builtin_prefetch(entries[i]);
    }
    const auto is_below = [&](const char* entry) { return VersionedKey::OfEntry(entry) < key; };
    return std::partition_point(entries.begin() + lower, entries.begin() + not_higher, is_below) -
           entries.begin();
  }

  void Place(std::size_t place, const char* entry) {
    std::copy_backward(heads.begin() + place, heads.begin() + size, heads.begin() + size + 1);
    std::copy_backward(entries.begin() + place, entries.begin() + size, entries.begin() + size + 1);
    heads[place] = HeadOf(VersionedKey::OfEntry(entry).key);
    entries[place] = entry;
    ++size;
  }

  // Follows a change of `low` or `high`.
  void Narrow() {
    if (low == nullptr || high == nullptr) return;
    const std::string_view first = VersionedKey::OfEntry(low).key;
    const std::size_t common =
        std::ranges::mismatch(first, VersionedKey::OfEntry(high).key).in1 - first.begin();
    if (common == shared) return;
    shared = common;
    for (std::size_t i = 0; i < size; ++i) __builtin_prefetch(entries[i]);
    for (std::size_t i = 0; i < size; ++i) heads[i] = HeadOf(VersionedKey::OfEntry(entries[i]).key);
  }

  // Moves the upper half of a full child to a new one.
  void SplitChild(std::size_t place) {
    constexpr std::size_t kHalf = kCapacity / 2;
    Node& left = *children[place];
    Node& right = **children.insert(children.begin() + place + 1, std::make_unique<Node>());
    const std::size_t first = left.is_leaf() ? kHalf : kHalf + 1;
    right.size = kCapacity - first;
    right.shared = left.shared;
    std::copy_n(left.heads.begin() + first, right.size, right.heads.begin());
    std::copy_n(left.entries.begin() + first, right.size, right.entries.begin());
    if (!left.is_leaf()) {
      std::move(left.children.begin() + first, left.children.end(),
                std::back_inserter(right.children));
      left.children.resize(first);
    }
    left.size = kHalf;
    right.high = left.high;
    left.high = right.low = left.entries[kHalf];
    left.Narrow();
    right.Narrow();
    Place(place, right.low);
  }

  // Both return what is left of `room`. A bound may also equal `high`.
  Entries CollectFrom(const VersionedKey* bound, Entries room) const {
    std::size_t place = bound != nullptr ? CountBelow(*bound) : 0;
    if (is_leaf()) {
      const std::size_t count = std::min(size - place, room.size());
      std::copy_n(entries.begin() + place, count, room.begin());
      return room.subspan(count);
    }
    for (; place <= size && !room.empty(); ++place) {
      room = children[place]->CollectFrom(std::exchange(bound, nullptr), room);
    }
    return room;
  }

  Entries CollectBelow(const VersionedKey* bound, Entries room) const {
    std::size_t place = bound != nullptr ? CountBelow(*bound) : size;
    if (is_leaf()) {
      const std::size_t count = std::min(place, room.size());
      std::reverse_copy(entries.begin() + place - count, entries.begin() + place, room.begin());
      return room.subspan(count);
    }
    for (++place; place > 0 && !room.empty(); --place) {
      room = children[place - 1]->CollectBelow(std::exchange(bound, nullptr), room);
    }
    return room;
  }

  std::size_t size = 0;
  std::size_t shared = 0;      // Every key in its range starts with the same this many bytes.
  const char* low = nullptr;   // Null for the first node of its level.
  const char* high = nullptr;  // Null for the last.
  std::vector<std::unique_ptr<Node>> children;
  std::array<std::uint64_t, kCapacity> heads{};
  std::array<const char*, kCapacity> entries{};
};

EntryTree::EntryTree()
    : root_(std::make_unique<Node>()), last_leaf_(root_.get()), bytes_(sizeof(Node)) {}

EntryTree::~EntryTree() = default;

void EntryTree::Insert(const char* entry) {
  const VersionedKey key = VersionedKey::OfEntry(entry);
  // The leaf's bounds are seldom in the processor's cache, and the last key is.
  const bool is_near = key.key.starts_with(last_key_.substr(0, last_leaf_->shared));
  last_key_ = key.key;
  if (!is_near || last_leaf_->is_full() || !last_leaf_->Covers(key)) {
    if (root_->is_full()) {
      auto old_root = std::exchange(root_, std::make_unique<Node>());
      root_->children.push_back(std::move(old_root));
      bytes_ += sizeof(Node);
    }
    // Full nodes are split on the way down, so a parent always has room.
    Node* node = root_.get();
    while (!node->is_leaf()) {
      const std::size_t place = node->CountBelow(key);
      Node& child = *node->children[place];
      for (std::size_t byte = 0; byte < sizeof child; byte += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(&child) + byte);
      }
      if (child.is_full()) {
        node->SplitChild(place);
        bytes_ += sizeof(Node);
      } else {
        node = &child;
      }
    }
    last_leaf_ = node;
  }
  last_leaf_->Place(last_leaf_->CountBelow(key), entry);
}

std::size_t EntryTree::From(const VersionedKey* bound, Entries found) const {
  return found.size() - root_->CollectFrom(bound, found).size();
}

std::size_t EntryTree::Below(const VersionedKey* bound, Entries found) const {
  return found.size() - root_->CollectBelow(bound, found).size();
}

}  // namespace sheaf::engine::rocks

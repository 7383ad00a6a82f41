#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/value.h"

// An item's attributes as they are stored; docs/internals/storage-format.md gives the bytes.
namespace sheaf {

// Encoded attributes, in bytewise order of name. Reading one decodes no other.
// Refers to the bytes it was parsed from.
class AttributesView {
 public:
  // No attributes.
  AttributesView() = default;

  // Checks the framing, the type tags and all inside documents, so that no later call can fail.
  // kStorage if damaged.
  static Result<AttributesView> Parse(std::string_view encoded);

  std::size_t size() const { return count_; }
  Attribute operator[](std::size_t index) const;
  std::optional<Value> Find(std::string_view name) const;
  // Looks at `hint` first, and leaves there where it found the name. Items of one table mostly
  // have an attribute in the same place.
  std::optional<Value> Find(std::string_view name, std::size_t& hint) const;

  std::string_view encoded() const { return encoded_; }
  // Whether it holds a type of value that format 1 lacks.
  bool needs_format_2() const { return needs_format_2_; }

 private:
  // kUnusual: the entries lie well, and one has a tag or a size that format 1 lacks.
  enum class Framing : std::uint8_t { kDamaged, kFormat1, kUnusual };

  Framing Open(std::string_view encoded);
  template <typename Offset>
  Framing CheckFraming(std::string_view entries) const;
  static bool HasCanonicalValues(std::string_view encoded);
  std::size_t EndOf(std::size_t index) const;
  std::string_view Entry(std::size_t index) const;

  std::string_view encoded_;
  const char* ends_ = nullptr;
  const char* entries_ = nullptr;
  std::uint32_t count_ = 0;
  std::uint8_t end_width_ = 0;
  bool needs_format_2_ = false;
};

// Orders by name. Of several with one name, the last stays.
void SortAttributes(std::vector<Attribute>& attributes);

// Replaces `out` with the encoding of `attributes`, whose names are valid, distinct and sorted.
// kTooLarge past the limits on an item.
Status EncodeAttributes(std::span<const Attribute> attributes, std::string& out);

// Replaces `out` with `stored` overlaid by `set`, less the names in `removed`. Both are sorted.
void MergeAttributes(const AttributesView& stored, std::span<const Attribute> set,
                     std::span<const std::string_view> removed, std::vector<Attribute>& out);

}  // namespace sheaf

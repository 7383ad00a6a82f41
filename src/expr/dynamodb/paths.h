#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/dynamodb/attribute_names.h"

// Paths into an item, and projections, which are sets of them.
namespace sheaf::dynamodb {

// Into a map by `key`, or into a list by `index`.
struct PathStep {
  std::string_view key;  // Empty for a list.
  std::uint32_t index = 0;

  bool is_index() const { return key.empty(); }
  auto operator<=>(const PathStep&) const = default;
};

struct DocumentPath {
  // The stored value that it leads to, which refers to the item or to `blobs`.
  std::optional<Value> FindIn(const AttributesView& item, BlobStore& blobs) const;
  // "a.b[0]".
  std::string Text() const;

  // Paths into one attribute are neighbours, and attributes lie as they do in a record.
  bool operator<(const DocumentPath& other) const;
  bool operator==(const DocumentPath& other) const {
    return name.stored == other.name.stored && steps == other.steps;
  }

  AttributeName name;
  std::vector<PathStep> steps;
};

// Refuses two paths, in order, of which one lies within the other, or that take one value for both
// a map and a list. Among sorted paths it is enough to check neighbours.
Status CheckApart(const DocumentPath& first, const DocumentPath& second);

// Sorted and apart.
using Projection = std::vector<DocumentPath>;
Status SortProjection(Projection& paths);

// Replaces `out` with the parts of the item that the paths lead to, as a record would hold them.
Status Project(const Projection& paths, const AttributesView& item, BlobStore& blobs,
               std::vector<Attribute>& out);

}  // namespace sheaf::dynamodb

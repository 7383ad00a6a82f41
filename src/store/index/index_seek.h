#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "expr/expression.h"
#include "store/index/index_def.h"

namespace sheaf::store {

// The part of an index in which all the items lie that a filter matches.
struct IndexSeek {
  // Nullopt if the index may lack such an item. It refers to `index`.
  static std::optional<IndexSeek> For(const IndexDef& index,
                                      std::span<const expr::Constraint> terms);

  // The index's key columns, and then its sorting columns.
  std::string_view ColumnAt(std::size_t place) const;
  std::size_t column_count() const { return index->key.size() + index->sorting_key.size(); }
  // Where the column is, if the entries can be merged into its order.
  std::optional<std::size_t> PlaceInOrder(std::string_view column) const;

  const IndexDef* index = nullptr;
  // For each of the first columns, the parts of the values that it may have. They include the key.
  std::vector<std::vector<std::string>> parts;
  // The parts that the next column may have, if any term says.
  std::optional<engine::KeyRange> bounds;
};

}  // namespace sheaf::store

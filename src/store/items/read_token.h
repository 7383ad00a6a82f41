#pragma once

#include <string>
#include <string_view>

#include "store/items/edit.h"

namespace sheaf::store {

// What a read saw: a range of one group, and a hash of the names and mtimes that lived in it.
struct ReadToken {
  Path table;
  std::string label;  // The group's.
  engine::KeyRange suffixes;
  std::uint64_t digest = 0;

  static Result<ReadToken> Parse(std::string_view text);
  // The token for a read of `key` that found `item`, or null.
  static ReadToken OfItem(const Table& table, const ItemKey& key, const ItemView* item);

  std::string Text() const;

  // The digest that the range has now, in `resolved`, which is the token's table.
  Result<std::uint64_t> Measure(Edit& edit, const Table& resolved) const;
};

}  // namespace sheaf::store

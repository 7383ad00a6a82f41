#pragma once

#include <optional>
#include <vector>

#include "engine/engine.h"
#include "expr/expression.h"
#include "store/keys/key_codec.h"

// Where in a table the items lie that a bound or a filter's term allows. The ranges are in no
// order, and may be empty.
namespace sheaf::store {

using Ranges = std::vector<engine::KeyRange>;

// The positions of the items of one row group.
engine::KeyRange PositionsOfGroup(std::string_view label);

// The suffixes of a named table's item `key` and of those that continue it, within bounds on the
// text that follows. An empty bound is none.
Ranges SuffixesBelowName(std::string_view key, std::string_view start, std::string_view end);
// The suffixes of a declared table's items from `start` up to `end`.
Result<Ranges> SuffixesBetweenKeys(const KeyRule& rule, const std::optional<Value>& start,
                                   const std::optional<Value>& end);

// Each is nullopt if the term does not confine those.
std::optional<Ranges> PositionsAllowedBy(const KeyCodec& codec, const expr::Constraint& term);
std::optional<Ranges> SuffixesAllowedBy(const KeyRule& rule, const expr::Constraint& term);

// The key of this type that a filter finds equal to `constant`. Nullopt if that is not just one.
std::optional<Value> KeyEqualTo(const Value& constant, FieldType type);

}  // namespace sheaf::store

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/value.h"
#include "store/keys/keys.h"

// Where an index's entries lie. Each directory has its own, and an entry's key is
//
//   space | directory id | slice | index, key's parts '.' | sorting parts | item's position
//   '----------------------- group ---------------------'
//
// A local index has the item's label in place of the key's parts, and the item's slice.
namespace sheaf::store {

// It stands for a sorting column without a scalar, and follows the parts of all values.
inline constexpr char kMissingPart = '\xFE';

// Whether a value has a place in an index: a string, a blob, a time, a boolean, or a number other
// than NaN.
bool IsScalar(const Value& value);
// Appends a scalar's part, or kMissingPart for anything else.
void AppendIndexPart(std::string& out, const std::optional<Value>& value);

// The lowest key above all that continue `parts`, which end where a part or a group does.
inline std::string AfterParts(std::string_view parts) { return std::string(parts) + '\xFF'; }

// `key` is the parts of a global index's key, or a local index's label.
void SetIndexGroup(std::string& out, std::uint64_t directory, std::uint64_t index,
                   std::string_view key, bool is_local);

// One index's entries in one slice of a directory.
engine::KeyRange EntriesInSlice(std::uint64_t directory, char slice, std::uint64_t index);
// The index that an entry's key belongs to.
std::uint64_t IndexOfEntry(std::string_view key);

}  // namespace sheaf::store

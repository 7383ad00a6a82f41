#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/dynamodb/tables/settings.h"
#include "api/dynamodb/wire/input.h"
#include "store/index/index_def.h"
#include "store/keys/key_values.h"

// Reading how a request defines keys and indexes. Names come back as they are stored.
namespace sheaf::dynamodb {

// Reads the name of an attribute that is a key, is projected, or gives the time to live.
std::string StoredKeyName(const Input& input, std::string_view given);

// Reads AttributeDefinitions.
std::vector<store::KeyColumn> AttributeDefinitionsIn(const Input& input);
// Fails for an attribute that is not among them.
Result<store::KeyColumn> DefinitionOf(std::span<const store::KeyColumn> definitions,
                                      std::string_view name);

struct KeyNames {
  std::vector<std::string> partition;
  std::vector<std::string> sort;
};
// Reads KeySchema, in which each of the two keys may have this many attributes.
KeyNames KeyNamesIn(const Input& input, std::size_t most);

struct NewIndex {
  store::IndexDef definition;
  std::string partition_key;  // Of a local index.
  Throughput throughput;      // Of a global one.
};
NewIndex NewIndexIn(const Input& input, bool is_local);

// The attributes that it is ordered by, without a local index's partition key.
std::vector<std::string> KeyColumnsOf(const store::IndexDef& index);

// Refuses too many projected attributes in all the indexes together.
Status CheckProjectedCount(std::span<const store::IndexDef> indexes);

}  // namespace sheaf::dynamodb

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "model/attributes.h"
#include "store/keys/key_values.h"

namespace sheaf::store {

// The parts of a table's definition that most tables leave unset. Partitions do not inherit them.
struct TableProperties {
  // Unless it is empty, an item is deleted soon after the time in this attribute, and is an item
  // like any other until then.
  std::string expiry_attribute;
  bool is_protected = false;  // It cannot be dropped.

  // The store only keeps the rest, for the protocols.
  std::vector<KeyColumn> index_columns;  // The types that were declared for the indexes' keys.
  std::map<std::string, std::string, std::less<>> tags;
  std::map<std::string, std::int64_t, std::less<>> figures;

  bool operator==(const TableProperties&) const = default;
};

// Null for none.
using SharedProperties = std::shared_ptr<const TableProperties>;

// When an item with these attributes is due to be deleted, or 0 for never. The attribute holds Unix
// seconds or a timestamp. A time over five years before `now` is taken for a mistake.
Nanos DueTimeOf(const AttributesView& attributes, std::string_view expiry_attribute, Nanos now);

std::string EncodeProperties(const TableProperties& properties);
// kStorage if they are damaged.
Result<SharedProperties> DecodeProperties(std::string_view bytes);

}  // namespace sheaf::store

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/item.h"
#include "store/keys/key_codec.h"

namespace sheaf::store {

// A named table spells some distinct rows alike, such as the keys ("x.y", "z") and ("x", "y.z"). A
// row's identity tells them apart: its key and partition attributes, with Value::Null() for a null.

// Such as `k = "x.y", s = "z"`. Distinct identities of one name have distinct texts.
std::string DescribeIdentity(std::span<const Attribute> identity);
// The error for two rows, each described so, that have one name.
Failure RowsCollide(std::string_view row, std::string_view other, std::string_view name);

// Refuses a row whose name is that of an item with another identity.
Status CheckSameRow(std::span<const Attribute> row, const ItemView& item);
// The same for the keys of a name that has them.
Status CheckSameRow(const KeyRule& rule, const ItemName& name, const ItemView& item);

}  // namespace sheaf::store

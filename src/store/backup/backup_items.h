#pragma once

#include <string_view>

#include "store/backup/backup_catalog.h"
#include "store/keys/key_codec.h"

namespace sheaf::store {

// Checks that an item of a backup is one that a server could have stored in that directory.
// kStorage says that it is not.
class BackedUpItemCheck {
 public:
  // Sets `item`, which lasts until the next call. Of the start of a long record, it checks and sets
  // all but the attributes.
  Status Check(const BackedUpDirectory& directory, std::string_view key, std::string_view record,
               ItemView& item);

 private:
  Status CheckKey(const Directory& directory, std::string_view key, ItemView& item);

  std::uint64_t directory_ = 0;  // That of `name_`.
  NameBuffer name_;
  ItemKey located_key_;
  ItemName located_;
};

// Whether all names and strings in them are UTF-8, as replies take for granted.
bool HasOnlyUtf8(const AttributesView& attributes);

}  // namespace sheaf::store

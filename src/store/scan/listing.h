#pragma once

#include <string_view>

#include "model/path.h"
#include "store/catalog/directory.h"
#include "store/keys/name_filter.h"
#include "store/store.h"

namespace sheaf::store {

// Lasts only for the visit. Exactly one pointer is set.
struct ListEntry {
  std::string_view name;
  const ItemHeader* item = nullptr;
  const Directory* directory = nullptr;
  // An item's record, unless that is too long for one row.
  std::string_view record;
};

struct ListSpec {
  std::string_view after;  // Empty to start.
  bool only_directories = false;
  const NameFilter* names = nullptr;  // Null for all. It applies to directories alone.
};

// Visits the entries of one snapshot whose names follow `spec.after`, until `visit` returns false,
// at a cost that follows their number. Names are in bytewise order, except that one with no period
// stands just before itself plus a period. An item precedes a directory of the same name.
// A declared table has its names in order of the keys that they stand for, and then its partitions.
// Names over limits::kNameBytes are left out. A missing directory is kNotFound.
// Above the caller's tables, it visits only the directories that lead to them.
Status List(Session& session, PathView directory, const ListSpec& spec,
            absl::FunctionRef<bool(const ListEntry&)> visit);

}  // namespace sheaf::store

#pragma once

#include <string>
#include <vector>

#include "model/schema.h"
#include "serve/members.h"
#include "store/keys/spelling.h"

namespace sheaf::v3io {

// The member Schema. Unlike a stored file, it may have no type that Sheaf does not know, and no key
// that is not a field.
Result<Schema> SchemaMember(const serve::Members& members);

// A member that lists columns; empty if it is absent.
Result<std::vector<std::string>> ColumnNames(const serve::Members& members, std::string_view name);

Result<store::Spelling> SpellingMember(const serve::Members& members, store::Spelling if_absent);

}  // namespace sheaf::v3io

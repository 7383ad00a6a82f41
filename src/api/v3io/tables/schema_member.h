#pragma once

#include "serve/members.h"
#include "table/schema/schema.h"

namespace sheaf::web {

// The member Schema. Unlike a stored file, it may have no type that Sheaf does not know, and no key
// that is not a field.
Result<query::Schema> SchemaMember(const Members& members);

}  // namespace sheaf::web

#pragma once

#include "serve/members.h"
#include "table/schema/schema.h"

namespace sheaf::v3io {

// The member Schema. Unlike a stored file, it may have no type that Sheaf does not know, and no key
// that is not a field.
Result<table::Schema> SchemaMember(const serve::Members& members);

}  // namespace sheaf::v3io

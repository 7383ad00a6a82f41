#pragma once

#include <string_view>

#include "model/path.h"
#include "model/schema.h"
#include "store/store.h"

namespace sheaf::table {

// Works out a schema from every item of every partition, and saves nothing: see ReplaceSchema.
// `key`, unless empty, is the attribute that equals the whole of each name. A missing table is
// kNotFound; no items, or keys that cannot be told or have mixed types, are kInvalidArgument.
Result<Schema> InferSchema(store::Session& session, PathView table, std::string_view key = {});

// The same columns in order of name, with no keys, so that any table has them.
Result<Schema> InferColumns(store::Session& session, PathView table);

}  // namespace sheaf::table

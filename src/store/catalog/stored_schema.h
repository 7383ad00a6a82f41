#pragma once

#include <memory>
#include <optional>

#include "model/item.h"
#include "model/schema.h"
#include "store/catalog/table.h"
#include "store/store.h"

// A table's schema is a file that anyone may write, and yet is part of its definition.
namespace sheaf::store {

// Null if the table has none, or if the file is no schema.
Result<std::shared_ptr<const Schema>> ReadStoredSchema(Session& session, const Table& table);

// The same from a fixed view.
Result<std::shared_ptr<const Schema>> ReadStoredSchema(engine::Reader& reader, const Table& table);

// The schema that the table has once its schema file has `body`, which is null for no file. Nullopt
// if its definition stays as it is, and kInvalidArgument if that contradicts a declared table's
// keys.
Result<std::optional<std::shared_ptr<const Schema>>> RedefinedSchema(Session& session,
                                                                     engine::Reader& reader,
                                                                     const Table& table,
                                                                     const Body* body);

}  // namespace sheaf::store

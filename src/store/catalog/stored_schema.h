#pragma once

#include <memory>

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

// Whether the table's definition changes once its schema file has `body`, which is null for no
// file. kInvalidArgument if that contradicts the keys of a declared table.
Result<bool> RedefinesTable(Session& session, engine::Reader& reader, const Table& table,
                            const Body* body);

}  // namespace sheaf::store

#pragma once

#include <optional>
#include <string_view>

#include "model/path.h"
#include "model/schema.h"
#include "store/store.h"

// Reading and changing `<table>/.#schema`. A change creates a missing table.
//
// The functions of this layer keep the contracts in store/store.h, and need a session that may
// wait.
namespace sheaf::table {

// Nullopt if the file or the table is missing; kInvalidArgument if the file is no schema.
Result<std::optional<Schema>> GetSchema(store::Session& session, PathView table);

// Applies `Merged` atomically against other writers, saves only a change, and returns the outcome.
Result<Schema> MergeSchema(store::Session& session, PathView table, const Schema& incoming);

// Leaves alone a schema that another writer has stored first.
Status AddSchema(store::Session& session, PathView table, const Schema& schema);

Status ReplaceSchema(store::Session& session, PathView table, const Schema& schema);

}  // namespace sheaf::table

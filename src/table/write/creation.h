#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/path.h"
#include "model/schema.h"
#include "store/catalog/alteration.h"
#include "store/keys/key_values.h"
#include "store/store.h"

// Making tables that have their definition before their first row.
namespace sheaf::table {

// Makes a declared table, with a schema of these columns. kNotEmpty if the directory holds
// anything.
// Its schema starts as `columns`, if those are given, and they must agree with the keys.
Status CreateTable(store::Session& session, PathView table, const store::KeyColumn& key,
                   const store::KeyColumn& sorting_key,
                   const std::vector<store::KeyColumn>& partition_by,
                   const std::optional<Schema>& columns = std::nullopt,
                   const store::TableAlteration& settings = {});

// What is known of the rows that are to replace a table's.
struct NewRows {
  const Schema* schema = nullptr;
  std::optional<std::vector<std::string>> partition_by;
};

// As store::StageTable. Unless the rows have other keys, the new directory has the table's kind and
// spelling, and its partition columns unless the rows name others or lack them.
Result<Path> StageTable(store::Session& session, PathView table, const NewRows& rows);

}  // namespace sheaf::table

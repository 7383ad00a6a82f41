#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/catalog/table.h"
#include "store/store.h"

// Changing several parts of a table's definition as one.
namespace sheaf::store {

class CatalogWriter;
struct DirectoryEntry;

// What is absent stays as it is.
struct TableAlteration {
  std::vector<std::string> dropped_indexes;
  std::vector<IndexDef> new_indexes;  // None is unique, or has the name of one that stays.
  std::optional<FeedSetting> new_feed;
  bool closes_feed = false;  // Its changes stay readable: see CloseFeed.
  std::optional<TableProperties> properties;
};

// Applies what `decide` makes of an unpartitioned table's present definition, all or nothing.
// It may be asked several times. A missing table is kNotFound.
Status AlterTable(Session& session, PathView path,
                  absl::FunctionRef<Result<TableAlteration>(const Table&)> decide);

// For a holder of the closed gate and of the container's directories, who saves the entry.
// The new indexes are ready if the table `is_empty`.
Status ApplyAlteration(CatalogWriter& catalog, DirectoryEntry& entry,
                       const TableAlteration& alteration, bool is_empty);

}  // namespace sheaf::store

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expr/expression.h"
#include "model/path.h"
#include "store/store.h"
#include "table/read/reader.h"

// A missing table is kNotFound. After any other failure, part of the work may be done.
namespace sheaf::table {

// Removes the table's items, schema, partitions and directory. Subdirectories that are not
// partitions stay, and so do the directories above them; without any, it all goes at once.
Status DeleteTable(store::Session& session, PathView table);

struct DeletionOptions {
  bool is_dry_run = false;  // It only counts.
  std::string_view marker;  // The `next_marker` of the same filter; empty to start.
  std::optional<ReadBudget> budget;
};

struct Deletion {
  std::uint64_t rows = 0;
  std::string next_marker;  // Empty unless the budget ended it.
};

// Removes the rows that match `filter`, in every partition, each only if it still matches then.
// It first applies CheckFilterFitsTable. If the store is lost midway, that is kOutcomeUnknown.
Result<Deletion> DeleteRows(store::Session& session, PathView table, const expr::Condition& filter,
                            const DeletionOptions& options = {});

}  // namespace sheaf::table

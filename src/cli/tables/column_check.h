#pragma once

#include <optional>
#include <span>
#include <string>

#include "cli/tables/stored_table.h"

namespace sheaf::cli {

// Fails, with a suggestion, if one of `names` is neither in the schema nor in any row. A filter on
// such a name is valid and matches nothing, which would pass for an answer.
Status CheckColumnsExist(client::Client& client, PathView table, const StoredTable& stored,
                         std::span<const std::string> names);

}  // namespace sheaf::cli

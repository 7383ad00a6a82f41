#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/index/index_def.h"
#include "store/store.h"

// Creating and dropping a table's secondary indexes. A missing table is kNotFound.
namespace sheaf::store {

// Every commit keeps the index from here on. That of a small table is built at once, and any other
// in the background. kNotEmpty if another has its name, unless that has failed, and is replaced.
Status CreateIndex(Session& session, PathView table, const IndexDef& index);

// For an index that was just added: builds it if its table is small, and else leaves it to the job.
void BeginIndexBuild(Session& session, PathView path, std::uint64_t table, std::uint64_t index);

// kNotFound if there is none of this name. Its space comes back later.
Status DropIndex(Session& session, PathView table, std::string_view name);

struct IndexDescription {
  IndexDef definition;
  // These two are set while it is building.
  std::uint64_t rows_done = 0;
  std::uint32_t percent_done = 0;
};

// In order of name. A partition has those of its table.
Result<std::vector<IndexDescription>> DescribeIndexes(Session& session, PathView table);

}  // namespace sheaf::store

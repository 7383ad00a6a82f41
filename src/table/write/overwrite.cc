#include "table/write/overwrite.h"

#include "base/log.h"
#include "store/catalog/directories.h"
#include "store/catalog/renaming.h"
#include "table/plan/partitions.h"

namespace sheaf::table {

Result<std::unique_ptr<Overwrite>> Overwrite::Begin(store::Session& session, PathView table,
                                                    const NewRows& rows) {
  SHEAF_ASSIGN(Path staged, StageTable(session, table, rows));
  return std::unique_ptr<Overwrite>(new Overwrite(session, table, std::move(staged)));
}

Overwrite::~Overwrite() {
  if (committed_) return;
  const Status dropped = store::DropDirectory(session_, staged_);
  if (dropped || dropped.error().code == Code::kNotFound) return;
  LogError(fmt::format("the rows of a failed overwrite stay in {}, which you may drop: {}",
                       staged_.view().text(), dropped.error().detail));
}

Status Overwrite::Commit() {
  Result<std::vector<std::string>> others = OtherDirectories(session_, table_);
  if (!others && others.error().code == Code::kNotFound) others = std::vector<std::string>();
  SHEAF_ASSIGN(const std::vector<std::string> kept, std::move(others));
  SHEAF_TRY(store::RenameDirectory(session_, staged_, table_,
                                   {.replace = store::RenameOptions::Replace::kAny,
                                    .keep_settings = true,
                                    .keep_directories = kept}));
  committed_ = true;
  return {};
}

}  // namespace sheaf::table

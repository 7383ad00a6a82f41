#pragma once

#include <memory>

#include "model/path.h"
#include "store/store.h"
#include "table/write/creation.h"

namespace sheaf::table {

// Replaces a table atomically. Write the new rows to `staged()`, and then commit. Without a commit
// the table stays as it was, and the staged rows are dropped. It refers to the session.
class Overwrite {
 public:
  static Result<std::unique_ptr<Overwrite>> Begin(store::Session& session, PathView table,
                                                  const NewRows& rows);
  Overwrite(const Overwrite&) = delete;
  ~Overwrite();

  PathView staged() const { return staged_; }

  // The table keeps its settings, and those of its subdirectories that are not partitions.
  Status Commit();

 private:
  Overwrite(store::Session& session, PathView table, Path staged)
      : session_(session), table_(table), staged_(std::move(staged)) {}

  store::Session& session_;
  const Path table_;
  const Path staged_;
  bool committed_ = false;
};

}  // namespace sheaf::table

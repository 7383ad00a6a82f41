#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>

#include "store/copy/conversion.h"
#include "store/copy/copy_task.h"
#include "store/copy/table_builder.h"

namespace sheaf::store {

// Fills the hidden table of one copy from its moment, a directory at a time and in the order of
// their keys. Its memory follows the number of directories, and not their size. After a failure,
// only a new copier can go on, from the stored task.
class Copier {
 public:
  Copier(Store& store, CopyTask task)
      : task_(std::move(task)), moment_(OpenMoment(store, task_.moment)), builder_(task_.target) {}

  // As of its last commit, if it has not failed since.
  const CopyTask& task() const { return task_; }

  // Works for about that long. Returns whether all is copied.
  Result<bool> Step(Session& session, std::chrono::nanoseconds duration);

 private:
  // A directory of the source. The table's own is the first, and parents come before children.
  struct Source {
    Path path;
    Directory directory;
    Source* parent = nullptr;
    // The rest is set when it is opened.
    Table table;
    std::shared_ptr<const Schema> schema;
    const TableBuilder::Place* place = nullptr;
  };

  Status ListSources();
  Status Resolve(Source& source);
  Result<const TableBuilder::Place*> PlaceOf(Session& session, Source& source);
  Status OpenDeclared(Session& session);
  // Returns whether it has come to the directory's end.
  Result<bool> CopyItems(Session& session, engine::Reader& reader, Source& source);
  // Returns whether it has come to the item's end.
  Result<bool> CopyItem(Session& session, engine::Reader& reader, Source& source,
                        std::string_view key, std::string_view row);
  Result<bool> CopyBody(Session& session, engine::Reader& reader, const Body& body);
  // Commits once there is enough. Returns whether the step has time for more.
  Result<bool> CommitIfFull(Session& session);
  Status Commit(Session& session);

  CopyTask task_;
  const std::unique_ptr<engine::Reader> moment_;
  TableBuilder builder_;
  std::deque<Source> sources_;
  std::optional<KeyConverter> converter_;
  std::chrono::steady_clock::time_point deadline_;
  std::size_t passed_rows_ = 0;
  NameBuffer name_;
};

}  // namespace sheaf::store

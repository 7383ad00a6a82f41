#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "store/copy/copy_task.h"

// Copying a table beside its writers. A copy begins in one transaction, which keeps a moment of the
// source and makes a hidden table. A job fills that, and a last transaction lets it appear.
namespace sheaf::store {

struct CopyRequest {
  PathView from;
  // A free name, or an empty declared table, whose keys the items then get.
  PathView to;
  std::optional<Nanos> at;  // A past time, which the source's feed must be able to give.

  // Unless it is empty, the copy becomes a backup of `from`, and `to` is `from` too.
  std::string_view backup_name;
  // A backup of `from`, to be copied in its place. `to` must then be a free name.
  const Detached* backup = nullptr;
  // May alter the definition that the copy gets.
  std::function<Status(TableDef&)> redefine;
};

// Returns the copy's id, or that of the same copy if one is running. A refusal changes nothing.
Result<std::uint64_t> BeginCopy(Session& session, const CopyRequest& request);

struct WatchedCopy {
  CopyTask task;
  std::unique_ptr<engine::Watch> watch;  // While it runs: fires by the time that it has ended.
};
// kNotFound unless it has these paths. A copy is forgotten a day after its end.
Result<WatchedCopy> WatchCopy(Session& session, std::uint64_t id, PathView from, PathView to);

// Does nothing to one that has ended.
Status CancelCopy(Session& session, std::uint64_t id, PathView from, PathView to);

// The error for a stream that is, or lies in, the source.
Failure CannotCopyStream(PathView stream);

// These two are for the job, and fail with kUnavailable unless `task` is the latest.

// Lets the copy appear. kNotEmpty if its name has been taken.
Status FinishCopy(Session& session, const CopyTask& task);
// Frees what it has copied, and keeps the error for its caller.
Status FailCopy(Session& session, const CopyTask& task, const Error& error);

}  // namespace sheaf::store

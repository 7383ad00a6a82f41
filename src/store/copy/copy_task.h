#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/catalog/hidden.h"
#include "store/moments/moment.h"

// The stored state of a copy. Whoever changes it holds the directories of the target's container,
// and commits it with the rows that it accounts for. So a copy resumes just where it stopped.
namespace sheaf::store {

struct CopyTask {
  // The numbers are stored. Those after kDone say why it failed.
  enum class State : std::uint8_t { kRunning, kDone, kRefused, kNameTaken, kNoSpace, kDamaged };

  HiddenTable target;  // Its id is the copy's.
  Path from;
  Directory source;
  // That of the empty declared table whose keys the items get, and whose place they take; or 0.
  std::uint64_t declared_id = 0;
  // Unless it is empty, the copy becomes a backup of this name, and appears at no path.
  std::string backup_name;
  MomentId moment = 0;
  // For a copy of the past: the changes above `at`, and up to `last_change`, are undone.
  Nanos at = 0;
  Nanos last_change = 0;

  State state = State::kRunning;
  std::uint64_t commits = 0;  // Tells a worker that another has taken the task over.
  Nanos rewound_to = 0;       // The changes up to here have been read.
  // Where it goes on: which of the source's directories, which row, and where in that file.
  std::uint64_t directory = 0;
  std::string next_key;
  std::uint64_t next_byte = 0;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;  // Of records.

  Nanos ended = 0;
  std::string failure;
};

engine::KeyRange RunningCopyRows();
engine::KeyRange EndedCopyRows();

// kStorage if it is damaged.
Result<CopyTask> DecodeCopyTask(std::string_view key, std::string_view row);
// Running or ended.
Result<std::optional<CopyTask>> ReadCopyTask(engine::PointReader& reader, std::uint64_t id);
// Visits the range while `visit` says so. It passes over damaged rows, which `sheaf check` reports.
Status ForEachCopyTask(engine::Reader& reader, engine::KeyRange rows,
                       absl::FunctionRef<Result<bool>(CopyTask)> visit);

// Replaces the stored task, whether or not that was running.
void PutCopyTask(engine::Transaction& transaction, const CopyTask& task);
// kUnavailable unless the stored task is running, and has had as many commits as this one.
Status RequireLatest(engine::PointReader& reader, const CopyTask& task);
// For a worker, who counts the commit once it has succeeded.
Status SaveProgress(engine::Transaction& transaction, CopyTask task);
void RemoveEndedCopyTask(engine::Transaction& transaction, std::uint64_t id);

// The state that an error ends a copy in; kRunning for one that may pass.
CopyTask::State StateAfter(const Error& error);
// The way back, which succeeds unless the copy has failed.
Status OutcomeOf(const CopyTask& task);

}  // namespace sheaf::store

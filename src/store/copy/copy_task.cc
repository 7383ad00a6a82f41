#include "store/copy/copy_task.h"

#include "base/bytes.h"
#include "store/keys/catalog_keys.h"

namespace sheaf::store {
namespace {

std::string KeyOfCopy(engine::KeyRange rows, std::uint64_t id) {
  AppendBig64(rows.begin, id);
  return std::move(rows.begin);
}

}  // namespace

engine::KeyRange RunningCopyRows() {
  return engine::KeyRange::Prefixed(Group(Space::kMeta, 0, kJobsLabel) + "cr");
}

engine::KeyRange EndedCopyRows() {
  return engine::KeyRange::Prefixed(Group(Space::kMeta, 0, kJobsLabel) + "ce");
}

Result<CopyTask> DecodeCopyTask(std::string_view key, std::string_view row) {
  ByteReader name(key.substr(RunningCopyRows().begin.size()));
  ByteReader value(row);
  CopyTask task;
  task.target.id = name.Big64();
  task.state = value.Little<CopyTask::State>();
  for (Nanos* time : {&task.target.since, &task.moment, &task.at, &task.last_change,
                      &task.rewound_to, &task.ended}) {
    *time = value.Little<Nanos>();
  }
  for (std::uint64_t* number : {&task.declared_id, &task.commits, &task.directory, &task.next_byte,
                                &task.rows, &task.bytes}) {
    *number = value.Varint();
  }
  Result<Path> from = Path::Parse(value.Sized());
  Result<Path> to = Path::Parse(value.Sized());
  Result<Directory> source = DecodeDirectory(value.Sized());
  for (std::string* text : {&task.backup_name, &task.next_key, &task.failure}) {
    *text = value.Sized();
  }
  if (!name.finished() || !value.finished() || !from || !to || !source ||
      task.state > CopyTask::State::kDamaged ||
      (task.state == CopyTask::State::kRunning) != RunningCopyRows().Contains(key)) {
    return Fail(Code::kStorage, "the task of a copy is damaged");
  }
  task.from = *std::move(from);
  task.target.path = *std::move(to);
  task.source = *std::move(source);
  return task;
}

Result<std::optional<CopyTask>> ReadCopyTask(engine::PointReader& reader, std::uint64_t id) {
  std::string row;
  for (const std::string& key :
       {KeyOfCopy(RunningCopyRows(), id), KeyOfCopy(EndedCopyRows(), id)}) {
    SHEAF_ASSIGN(const bool found, reader.Get(key, row));
    if (!found) continue;
    SHEAF_ASSIGN(CopyTask task, DecodeCopyTask(key, row));
    return task;
  }
  return std::nullopt;
}

Status ForEachCopyTask(engine::Reader& reader, engine::KeyRange rows,
                       absl::FunctionRef<Result<bool>(CopyTask)> visit) {
  return reader.ForEach(std::move(rows),
                        [&](std::string_view key, std::string_view row) -> Result<bool> {
                          Result<CopyTask> task = DecodeCopyTask(key, row);
                          return task ? visit(*std::move(task)) : true;
                        });
}

void PutCopyTask(engine::Transaction& transaction, const CopyTask& task) {
  std::string row;
  AppendLittle(row, task.state);
  for (const Nanos time :
       {task.target.since, task.moment, task.at, task.last_change, task.rewound_to, task.ended}) {
    AppendLittle(row, time);
  }
  for (const std::uint64_t number :
       {task.declared_id, task.commits, task.directory, task.next_byte, task.rows, task.bytes}) {
    AppendVarint(row, number);
  }
  AppendSized(row, task.from.view().text());
  AppendSized(row, task.target.path.view().text());
  AppendSized(row, EncodeDirectory(task.source));
  for (const std::string* text : {&task.backup_name, &task.next_key, &task.failure}) {
    AppendSized(row, *text);
  }
  const std::string running = KeyOfCopy(RunningCopyRows(), task.target.id);
  if (task.state == CopyTask::State::kRunning) return transaction.Put(running, row);
  transaction.Delete(running);
  transaction.Put(KeyOfCopy(EndedCopyRows(), task.target.id), row);
}

Status RequireLatest(engine::PointReader& reader, const CopyTask& task) {
  SHEAF_ASSIGN(const std::optional<CopyTask> stored, ReadCopyTask(reader, task.target.id));
  if (stored && stored->state == CopyTask::State::kRunning && stored->commits == task.commits) {
    return {};
  }
  return Fail(Code::kUnavailable, "the copy was cancelled, or another server has taken it over");
}

Status SaveProgress(engine::Transaction& transaction, CopyTask task) {
  SHEAF_TRY(RequireLatest(transaction, task));
  ++task.commits;
  PutCopyTask(transaction, task);
  return {};
}

void RemoveEndedCopyTask(engine::Transaction& transaction, std::uint64_t id) {
  transaction.Delete(KeyOfCopy(EndedCopyRows(), id));
}

CopyTask::State StateAfter(const Error& error) {
  using enum CopyTask::State;
  const Code code = error.code;
  if (code == Code::kUnavailable || code == Code::kOutcomeUnknown || code == Code::kRestart) {
    return kRunning;
  }
  if (code == Code::kNotEmpty) return kNameTaken;
  if (code == Code::kNoSpace) return kNoSpace;
  return code == Code::kStorage ? kDamaged : kRefused;
}

Status OutcomeOf(const CopyTask& task) {
  Code code = Code::kInvalidArgument;
  switch (task.state) {
    case CopyTask::State::kRunning:
    case CopyTask::State::kDone: return {};
    case CopyTask::State::kRefused: break;
    case CopyTask::State::kNameTaken: code = Code::kNotEmpty; break;
    case CopyTask::State::kNoSpace: code = Code::kNoSpace; break;
    case CopyTask::State::kDamaged: code = Code::kStorage; break;
  }
  return Fail(code, "nothing was copied: {}", task.failure);
}

}  // namespace sheaf::store

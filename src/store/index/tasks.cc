#include "store/index/tasks.h"

#include "base/bytes.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

std::string KeyOfTask(const IndexTask& task) {
  std::string key = IndexTaskRows().begin + static_cast<char>(task.kind);
  AppendBig64(key, task.index);
  AppendBig64(key, task.only_directory);
  return key;
}

}  // namespace

engine::KeyRange IndexTaskRows() {
  return engine::KeyRange::Prefixed(Group(Space::kMeta, 0, kJobsLabel) + 'i');
}

Result<IndexTask> DecodeIndexTask(std::string_view key, std::string_view row) {
  ByteReader name(key.substr(IndexTaskRows().begin.size()));
  IndexTask task{.kind = name.Little<IndexTask::Kind>()};
  task.index = name.Big64();
  task.only_directory = name.Big64();
  ByteReader value(row);
  task.table = value.Varint();
  task.rows_done = value.Varint();
  task.percent_done = value.Byte();
  task.next_key = value.rest();
  if (!name.finished() || !value.ok() ||
      (task.kind != IndexTask::Kind::kBuild && task.kind != IndexTask::Kind::kClear) ||
      (!task.next_key.empty() && task.next_key.size() < kTableBytes)) {
    return Fail(Code::kStorage, "a task on an index is damaged");
  }
  return task;
}

Result<std::optional<IndexTask>> ReadIndexTask(engine::PointReader& reader, const IndexTask& task) {
  const std::string key = KeyOfTask(task);
  std::string row;
  SHEAF_ASSIGN(const bool found, reader.Get(key, row));
  if (!found) return std::nullopt;
  SHEAF_ASSIGN(IndexTask stored, DecodeIndexTask(key, row));
  return stored;
}

void PutIndexTask(engine::Transaction& transaction, const IndexTask& task) {
  std::string row;
  AppendVarint(row, task.table);
  AppendVarint(row, task.rows_done);
  row.push_back(static_cast<char>(task.percent_done));
  transaction.Put(KeyOfTask(task), row.append(task.next_key));
}

void RemoveIndexTask(engine::Transaction& transaction, const IndexTask& task) {
  transaction.Delete(KeyOfTask(task));
}

}  // namespace sheaf::store

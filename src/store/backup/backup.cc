#include "store/backup/backup.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/access/caller.h"
#include "store/backup/last_backup.h"
#include "store/catalog/directory_tree.h"
#include "store/catalog/stored_schema.h"
#include "store/files/bodies.h"
#include "store/items/records.h"
#include "store/keys/image_keys.h"
#include "store/keys/keys.h"
#include "store/moments/moment_list.h"

namespace sheaf::store {
namespace {

// One call reads this much, unless it has made this much to send first.
constexpr std::size_t kBackupStepBytes = 8 * limits::kMiB;
constexpr std::size_t kBackupPartBytes = limits::kMiB;
constexpr std::size_t kBackupRowsPerYield = 128;

bool IsNamedWithIndexes(const Directory& directory) {
  return directory.definition.indexes != nullptr && !directory.definition.key_rule().is_declared();
}

Result<DirectoryEntry> ReadBackedUpTable(engine::Reader& reader, PathView table) {
  DirectoryEntry entry{{table}};
  SHEAF_TRY(ReadEntry(reader, entry));
  if (!entry.exists()) return Fail(Code::kNotFound);
  return entry;
}

}  // namespace

Result<std::unique_ptr<Backup>> Backup::Start(Session& session, PathView table, std::string& out) {
  SHEAF_TRY(session.RequireBlocking());
  if (!table.empty()) {
    SHEAF_TRY(RequireReach(session, table));
    if (table.is_container() || IsPartitionName(table.name())) {
      return Invalid("{} is a container or a partition; back up a table, or the whole store",
                     Quote(table.text()));
    }
  }
  std::unique_ptr<Backup> backup(new Backup(session.store()));
  BackupHeader header{.settled = session.store().engine().SettledStamp()};
  SHEAF_TRY(backup->FixState(session, table));
  SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
    SHEAF_ASSIGN(header.stamp, transaction.Stamp(header.settled));
    return {};
  }));
  // Read after the state was fixed, the mark covers every row in it.
  header.format = session.store().engine().format();
  if (table.empty()) {
    backup->ranges_ = {RangeOf(Space::kMeta)};
  } else {
    SHEAF_TRY(backup->PlanTable(table, header));
  }
  backup->encoder_.Start(out, header);
  SHEAF_TRY(
      Audited(session, {}, {.action = "backup", .target = table.empty() ? "/" : table.text()}));
  return backup;
}

Backup::~Backup() {
  if (moment_ != 0) AbandonMoment(store_, moment_);
}

Status Backup::FixState(Session& session, PathView table) {
  engine::Engine& engine = store_.engine();
  if (engine.is_shared()) {
    Status kept = KeepState(session, table);
    // A cluster whose disk is full can keep nothing, and is worth backing up all the more.
    if (kept || kept.error().code != Code::kNoSpace) return kept;
    SHEAF_ASSIGN(reader_, session.engine().Snapshot());
    return {};
  }
  // A background session's snapshot leaves the caches alone. The second snapshot makes the reply
  // wait until all that the first one sees is durable.
  SHEAF_ASSIGN(reader_, engine.OpenSession(engine::SessionMode::kBackground)->Snapshot());
  SHEAF_TRY(session.engine().Snapshot());
  return {};
}

Status Backup::KeepState(Session& session, PathView table) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
  std::vector<engine::KeyRange> ranges = {OrdinaryRows()};
  if (!table.empty()) {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    SHEAF_ASSIGN(const DirectoryEntry root, ReadBackedUpTable(*snapshot, table));
    SHEAF_ASSIGN(ranges, RangesOfTree(*snapshot, root));
    ranges.push_back(engine::KeyRange::Prefixed(ContainersGroup()));
  }
  SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
    if (moment_ != 0) AbandonMoment(store_, moment_);
    SHEAF_ASSIGN(moment_, KeepMoment(session, transaction, ranges, MomentOwner::kProcess));
    return {};
  }));
  reader_ = OpenMoment(store_, moment_);
  return {};
}

Status Backup::PlanTable(PathView table, BackupHeader& header) {
  SHEAF_ASSIGN(const DirectoryEntry root, ReadBackedUpTable(*reader_, table));
  header.table = Path(table);
  header.table_id = root.id;
  SHEAF_ASSIGN(std::vector<TreeEntry> tree, ReadSubdirectories(*reader_, root.id));
  tree.push_back({EntriesOf(root.parent).begin + OrderKeyOf(table.name()), {}, root.directory});
  SHEAF_TRY(reader_->Get(tree.back().key, tree.back().row));
  for (TreeEntry& entry : tree) {
    rows_.emplace_back(std::move(entry.key), std::move(entry.row));
    directories_.push_back(std::move(entry.directory));
  }
  std::ranges::sort(rows_);
  std::ranges::sort(directories_, {}, &Directory::id);
  return {};
}

Status Backup::Continue(std::string& out) {
  SHEAF_TRY(Status(status_));
  status_ = AppendRows(out);
  // The reply has begun, so only this can tell its reader the cause.
  if (!status_) encoder_.BreakOff(out, status_.error().detail);
  return {};
}

Status Backup::AppendRows(std::string& out) {
  std::size_t bytes = 0;
  std::size_t count = 0;
  const auto add = [&](std::string_view key, std::string_view value) -> Status {
    SHEAF_ASSIGN(const bool belongs, Examine(key, value));
    if (belongs) encoder_.AddRow(out, key, value);
    bytes += key.size() + value.size();
    // Requests come first on a busy machine.
    if (++count % kBackupRowsPerYield == 0) std::this_thread::yield();
    return {};
  };
  // A part is never empty, since that would end a chunked reply.
  while (out.empty() || (bytes < kBackupStepBytes && out.size() < kBackupPartBytes)) {
    if (cursor_ != nullptr && cursor_->valid()) {
      SHEAF_TRY(add(cursor_->key(), cursor_->value()));
      cursor_->Next();
    } else if (cursor_ != nullptr) {
      SHEAF_TRY(std::exchange(cursor_, nullptr)->status());
    } else if (!rows_.empty()) {
      SHEAF_TRY(add(rows_.front().first, rows_.front().second));
      rows_.pop_front();
    } else if (!ranges_.empty()) {
      cursor_ = reader_->Scan(std::move(ranges_.front()), engine::Direction::kForward);
      ranges_.pop_front();
    } else {
      SHEAF_TRY(NextStage());
      if (!finished()) continue;
      encoder_.End(out);
      break;
    }
  }
  return {};
}

Result<bool> Backup::Examine(std::string_view key, std::string_view value) {
  if (stage_ == Stage::kCatalog) {
    if (key.size() > kTableBytes && AllEntriesOf(ContainerOf(IdOf(key))).Contains(key)) {
      Result<Directory> directory = DecodeDirectory(value);
      if (directory && IsNamedWithIndexes(*directory)) indexed_.push_back(*std::move(directory));
    }
    return key != MomentListKey() && key != LastBackupKey();
  }
  if (directories_.empty()) return true;
  if (stage_ == Stage::kItems && IsItemKey(key) && IdOf(key) != 0) {
    ItemHeader header;
    SHEAF_TRY(DecodeRowHeader(value, header));
    if (header.body.id != 0) named_.push_back(RangeOf(Space::kExtents, header.body.id));
  } else if (stage_ == Stage::kExtents) {
    SHEAF_ASSIGN(const StoredExtent extent, DecodeExtent(key, value));
    if (extent.blocks.count > 0) named_.push_back(RowsOf(extent.blocks));
  }
  return true;
}

Status Backup::NextStage() {
  stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
  const bool is_whole = directories_.empty();
  if (stage_ == Stage::kItems) {
    for (const Directory& table : indexed_) SHEAF_TRY(AddSchemaRows(table));
    std::ranges::sort(rows_);
    if (is_whole) ranges_ = {RangeOf(Space::kItems)};
    for (const Directory& one : directories_) ranges_.push_back(RangeOf(Space::kItems, one.id));
  } else if (stage_ == Stage::kExtents || stage_ == Stage::kBlocks) {
    ranges_ = std::exchange(named_, {});
    std::ranges::sort(ranges_, {}, &engine::KeyRange::begin);
    if (is_whole) ranges_ = {RangeOf(stage_ == Stage::kExtents ? Space::kExtents : Space::kBlocks)};
  } else if (stage_ == Stage::kRest) {
    if (is_whole) ranges_ = {{RangeOf(Space::kExtents).end, OrdinaryRows().end}};
    for (const Directory& one : directories_) {
      if (one.definition.stream) ranges_.push_back(RangeOf(Space::kRecords, one.id));
    }
  }
  return {};
}

// A table gets no rows at all if one cannot be made, and then a restore builds its indexes anew.
Status Backup::AddSchemaRows(const Directory& table) {
  std::vector<std::pair<std::string, std::string>> rows;
  for (std::vector<Directory> unread = {table}; !unread.empty();) {
    const Directory directory = std::move(unread.back());
    unread.pop_back();
    const auto schema = ReadStoredSchema(
        *reader_,
        {.id = directory.id, .holds = directory.holds, .definition = directory.definition});
    if (!schema) return schema.error().code == Code::kStorage ? Status() : Fail(schema.error());
    std::string text;
    if (*schema != nullptr) AppendSchemaFile(text, **schema);
    if (text.size() > engine::kValueBytes) return {};
    if (!text.empty() || directory.id == table.id) {
      rows.emplace_back(SchemaRowKey(directory.id), std::move(text));
    }
    // Partitions follow their table's schema, and only otherwise their own.
    if (*schema != nullptr) continue;
    SHEAF_TRY(reader_->ForEach(EntriesOf(directory.id), [&](auto key, auto row) -> Result<bool> {
      Result<Directory> child = DecodeDirectory(row);
      const bool is_partition = IsPartitionName(key.substr(EntriesOf(directory.id).begin.size()));
      if (child && is_partition && child->definition.indexes == nullptr) {
        unread.push_back(*std::move(child));
      }
      return true;
    }));
  }
  std::ranges::move(rows, std::back_inserter(rows_));
  return {};
}

}  // namespace sheaf::store

#include "store/backup/table_restore.h"

#include <chrono>
#include <thread>

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/catalog/stored_schema.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

constexpr std::chrono::milliseconds kRestoreStepTime{50};
// It yields its core this often, so that requests come first.
constexpr std::size_t kRestoredRowsPerYield = 64;
constexpr std::size_t kRestoredRunBytes = limits::kMiB;
constexpr std::uint64_t kBlocksPerRow = engine::kValueBytes / kBlockBytes;
// A later write to an item takes a stamp above its mtime, and so moves the whole store's stamps.
constexpr Nanos kClockSkew = 300 * kNanosPerSecond;

bool IndexesNeedSchema(const BackedUpDirectory& table) {
  const TableDef& definition = table.directory.definition;
  return definition.indexes != nullptr && !definition.key_rule().is_declared();
}

// Without the schema that their entries depend on, the indexes are built once the table appears.
Directory ModelOf(const BackedUpDirectory& directory) {
  Directory model = directory.directory;
  if (IndexesNeedSchema(directory) && !directory.schema) {
    Indexes indexes = *model.definition.indexes;
    for (IndexDef& index : indexes) {
      if (index.is_kept()) index.state = IndexDef::State::kBuilding;
    }
    model.definition.indexes = std::make_shared<const Indexes>(std::move(indexes));
  }
  return model;
}

std::string TextOfSchema(const std::shared_ptr<const Schema>& schema) {
  std::string text;
  if (schema != nullptr) AppendSchemaFile(text, *schema);
  return text;
}

}  // namespace

Result<TableRestore::Progress> TableRestore::Step(Session& session, std::string_view& input,
                                                  bool is_all) {
  SHEAF_TRY(session.RequireBlocking());
  session_ = &session;
  if (!to_.view().empty()) SHEAF_TRY(CheckTarget());
  const auto deadline = std::chrono::steady_clock::now() + kRestoreStepTime;
  for (std::size_t rows = 1;; ++rows) {
    SHEAF_TRY(session.CheckCancellation());
    if (rows % kRestoredRowsPerYield == 0) std::this_thread::yield();
    Result<Progress> progress = Advance(input, is_all);
    if (store_failure_) return Fail(*store_failure_);
    if (!progress || *progress != Progress::kHasWork ||
        std::chrono::steady_clock::now() >= deadline) {
      return progress;
    }
  }
}

Result<TableRestore::Progress> TableRestore::Advance(std::string_view& input, bool is_all) {
  if (replay_.count > 0) {
    const Replay some = replay_;
    const std::uint64_t count = std::min(some.count, kRestoredRunBytes / kBlockBytes);
    replay_ = {some.file, some.offset + count * kBlockBytes, some.first + count,
               some.count - count};
    std::string bytes;
    SHEAF_TRY(Unspool(some.first, count, bytes));
    SHEAF_TRY(OnBytes(*some.file, some.offset, bytes));
  } else if (!finished_) {
    SHEAF_ASSIGN(const bool has_advanced, audit_.Advance(input));
    if (has_advanced) return Progress::kHasWork;
    if (!is_all) return Progress::kNeedsBytes;
    SHEAF_TRY(audit_.Finish());
    SHEAF_TRY(PassOnBytes());
    if (builder_) SHEAF_TRY(builder_->Flush(*session_));
    finished_ = 0;
  } else if (*finished_ < audit_.directories().size()) {
    const BackedUpDirectory& directory = *audit_.directories()[(*finished_)++];
    SHEAF_ASSIGN(const TableBuilder::Place* const place, PlaceOf(directory));
    SHEAF_TRY(CheckSchema(directory, *place));
  } else {
    SHEAF_TRY(Publish());
    return Progress::kDone;
  }
  return Progress::kHasWork;
}

Status TableRestore::CheckTarget() {
  if (std::exchange(has_checked_target_, true)) return {};
  SHEAF_TRY(RequireReach(*session_, to_));
  SHEAF_TRY(CheckNameOfTable(to_));
  SHEAF_ASSIGN(const Table target, FindTable(*session_, to_));
  if (target.exists()) return NameTaken(to_);
  return session_->engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
    SHEAF_ASSIGN(const Nanos now, transaction.Stamp());
    latest_time_ = now + kClockSkew;
    return {};
  });
}

Result<Path> TableRestore::OnHeader(const BackupHeader& header) {
  if (from_.view().empty()) from_ = header.is_of_table() ? header.table : to_;
  if (from_.view().empty()) {
    return Invalid("the backup is of a whole store; say which of its tables to restore");
  }
  SHEAF_TRY(CheckNameOfTable(from_));
  if (to_.view().empty()) to_ = from_;
  SHEAF_TRY(CheckTarget());
  return from_;
}

Status TableRestore::OnItem(const BackedUpDirectory& directory, std::string_view key,
                            std::string_view row) {
  if (!IsContinued(row)) return AddRecord(directory, key, std::string(row));
  spooled_starts_[std::string(key)] = spool_.blocks().count;
  const Result<std::size_t> added = spool_.Add(*session_, row);
  return added ? Status() : OfStore(Fail(added.error()));
}

Status TableRestore::OnPart(const BackedUpDirectory& directory, std::string_view item_key,
                            std::string_view part, bool is_last) {
  if (const auto start = spooled_starts_.find(item_key); start != spooled_starts_.end()) {
    if (!long_record_.empty()) {
      return DamagedInBackup(directory, item_key, "its parts lie among another item's");
    }
    std::string row;
    SHEAF_TRY(Unspool(start->second, kBlocksPerRow, row));
    long_record_ = StartOfRecord(row);
    spooled_starts_.erase(start);
  }
  long_record_.append(part);
  if (!is_last) return {};
  ItemView item;
  SHEAF_TRY(long_items_.Check(directory, item_key, long_record_, item));
  return AddRecord(directory, item_key, std::exchange(long_record_, {}));
}

Status TableRestore::AddRecord(const BackedUpDirectory& directory, std::string_view key,
                               std::string record) {
  ItemView item;
  SHEAF_TRY(DecodeRecord(record, item));
  if (!HasOnlyUtf8(item.attributes)) {
    return DamagedInBackup(directory, key, "it holds text that is not UTF-8");
  }
  const ItemHeader& header = item.header;
  if (const Nanos written = std::max(header.mtime, header.shard ? header.shard->newest : 0);
      written > latest_time_) {
    return Invalid(
        "the backup holds an item that was written {} seconds ahead of this server's clock; set "
        "the clock right, or restore the table once that time has come",
        (written - latest_time_ + kClockSkew) / kNanosPerSecond);
  }
  SHEAF_ASSIGN(const TableBuilder::Place* const place, PlaceOf(directory));
  builder_->AddItem(*place, Position::OfRow(key), std::move(record));
  return FlushIfFull();
}

Status TableRestore::OnBytes(const BackedUpFile& file, std::uint64_t offset,
                             std::string_view bytes) {
  if (&file != run_file_ || offset != run_offset_ + run_.size() ||
      run_.size() >= kRestoredRunBytes) {
    SHEAF_TRY(PassOnBytes());
    run_file_ = &file;
    run_offset_ = offset;
  }
  run_.append(bytes);
  return {};
}

Status TableRestore::PassOnBytes() {
  if (run_.empty()) return {};
  SHEAF_ASSIGN(const TableBuilder::Place* const place, PlaceOf(*run_file_->directory));
  builder_->ResumeItem(*place, Position::OfRow(run_file_->key));
  builder_->AddBytes(run_offset_, std::exchange(run_, {}));
  return FlushIfFull();
}

Status TableRestore::OnEarlyBlock(std::string_view bytes) {
  if (!first_early_block_) first_early_block_ = spool_.blocks().count;
  const Result<std::size_t> added = spool_.Add(*session_, bytes);
  return added ? Status() : OfStore(Fail(added.error()));
}

void TableRestore::OnEarlyBlocksOf(const BackedUpFile& file, std::uint64_t offset,
                                   std::uint64_t first, std::uint64_t count) {
  replay_ = {&file, offset, first_early_block_.value_or(0) + first, count};
}

Status TableRestore::OnStreamRow(const BackedUpDirectory& directory, std::string_view key,
                                 std::string_view row) {
  SHEAF_ASSIGN(const TableBuilder::Place* const place, PlaceOf(directory));
  builder_->AddStreamRow(*place, Position::OfRow(key), std::string(row));
  return FlushIfFull();
}

Result<const TableBuilder::Place*> TableRestore::PlaceOf(const BackedUpDirectory& directory) {
  std::vector<const BackedUpDirectory*> unopened;
  for (const BackedUpDirectory* at = &directory; at != nullptr && !places_.contains(at);
       at = at->parent) {
    unopened.push_back(at);
  }
  for (; !unopened.empty(); unopened.pop_back()) {
    const Result<const TableBuilder::Place*> place = Open(*unopened.back());
    if (!place) SHEAF_TRY(OfStore(Fail(place.error())));
    places_[unopened.back()] = *place;
    place_bytes_ += 2 * sizeof(TableBuilder::Place) + (*place)->path.view().text().size();
  }
  return places_.at(&directory);
}

Result<const TableBuilder::Place*> TableRestore::Open(const BackedUpDirectory& directory) {
  const std::shared_ptr<const Schema> schema = directory.schema.value_or(nullptr);
  if (directory.parent != nullptr) {
    return builder_->OpenChild(*session_, *places_.at(directory.parent), directory.name,
                               ModelOf(directory), schema);
  }
  SHEAF_ASSIGN(hidden_, OwnedHiddenTable::Begin(*session_, to_, ModelOf(directory)));
  return builder_.emplace(hidden_->table()).OpenRoot(*session_, schema);
}

Status TableRestore::FlushIfFull() {
  if (!builder_->IsFull(*session_)) return {};
  return OfStore(builder_->Flush(*session_));
}

Status TableRestore::Unspool(std::uint64_t first, std::uint64_t count, std::string& out) {
  const auto read = [&]() -> Status {
    SHEAF_ASSIGN(const auto snapshot, session_->engine().Snapshot());
    SHEAF_TRY(snapshot->ForEach(RowsOf(Blocks{spool_.blocks().upload, count, first}),
                                [&](std::string_view, std::string_view block) {
                                  out.append(block);
                                  return Result<bool>(true);
                                }));
    if (out.size() == count * kBlockBytes) return {};
    return Fail(Code::kUnavailable, "the server lost the cluster during the restore; start again");
  };
  return OfStore(read());
}

// The entries were made with the backup's word for the schema, which the file must bear out.
Status TableRestore::CheckSchema(const BackedUpDirectory& directory,
                                 const TableBuilder::Place& place) {
  if (!IndexesNeedSchema(*directory.table) || !directory.table->schema) return {};
  for (const BackedUpDirectory* at = &directory; at != directory.table;) {
    at = at->parent;
    if (at->schema.value_or(nullptr) != nullptr) return {};
  }
  Table table = place.table;
  table.holds = place.directory.holds;
  SHEAF_ASSIGN(const auto snapshot, session_->engine().Snapshot());
  SHEAF_ASSIGN(const auto stored, ReadStoredSchema(*snapshot, table));
  if (TextOfSchema(stored) == TextOfSchema(directory.schema.value_or(nullptr))) return {};
  return AsDamagedBackup(
      Fail(Code::kStorage, "it holds two schemas of {}", Quote(directory.PathText())));
}

Status TableRestore::Publish() {
  const std::string detail =
      fmt::format("from a backup taken at {}", audit_.header().stamp / kNanosPerSecond);
  return Audited(*session_, hidden_->Publish(*session_),
                 {.action = "restore",
                  .target = to_.view().text(),
                  .source = from_.view().text(),
                  .detail = detail});
}

Status TableRestore::OfStore(Status status) {
  if (!status) store_failure_ = status.error();
  return status;
}

std::size_t TableRestore::memory_bytes() const {
  return audit_.memory_bytes() + place_bytes_ + long_record_.capacity();
}

}  // namespace sheaf::store

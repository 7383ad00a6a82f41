#include "store/copy/copier.h"

#include <thread>

#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/catalog/staged_names.h"
#include "store/catalog/stored_schema.h"
#include "store/copy/copies.h"
#include "store/copy/rewind.h"
#include "store/files/bodies.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kCopiedBodyBytes = limits::kMiB;
// Rows that are not copied, as expired ones, must not make a step endless.
constexpr std::size_t kPassedRowsPerCommit = 4096;
constexpr std::size_t kCopiedRowsPerYield = 64;

}  // namespace

Result<bool> Copier::Step(Session& session, std::chrono::nanoseconds duration) {
  deadline_ = std::chrono::steady_clock::now() + duration;
  if (sources_.empty()) SHEAF_TRY(ListSources());
  while (task_.rewound_to < task_.last_change) {
    SHEAF_TRY(RewindMore(session, *moment_, task_));
    if (std::chrono::steady_clock::now() >= deadline_) return false;
    std::this_thread::yield();
  }
  if (task_.declared_id != 0 && !converter_) SHEAF_TRY(OpenDeclared(session));

  std::unique_ptr<engine::Reader> private_rows;
  std::unique_ptr<engine::Reader> rewound;
  if (task_.at != 0) {
    SHEAF_ASSIGN(private_rows, session.engine().Snapshot());
    rewound = OpenRewound(*moment_, *private_rows, task_.target.id);
  }
  while (task_.directory < sources_.size()) {
    SHEAF_ASSIGN(const bool is_whole,
                 CopyItems(session, rewound ? *rewound : *moment_, sources_[task_.directory]));
    if (!is_whole) return false;
    ++task_.directory;
    task_.next_key.clear();
    if (std::chrono::steady_clock::now() >= deadline_) break;
  }
  SHEAF_TRY(Commit(session));
  return task_.directory >= sources_.size();
}

Status Copier::ListSources() {
  sources_.push_back({task_.from, task_.source});
  std::string buffer;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    Source& parent = sources_[i];
    const engine::KeyRange entries = EntriesOf(parent.directory.id);
    const auto add = [&](std::string_view key, std::string_view row) -> Result<bool> {
      const std::string_view name = NameOfOrderKey(key.substr(entries.begin.size()), buffer);
      if (IsStagedName(name)) return true;
      Source child{.path = parent.path, .parent = &parent};
      SHEAF_TRY(child.path.AppendName(name));
      SHEAF_ASSIGN(child.directory, DecodeDirectory(row));
      if (child.directory.definition.stream) return CannotCopyStream(child.path);
      if (!IsPartitionName(name) && (task_.at != 0 || task_.declared_id != 0)) {
        return Invalid("{} is no partition, so {}; move it out of the table first",
                       Quote(child.path.view().text()),
                       task_.at != 0 ? "the table's feed does not give its past"
                                     : "the declared table has no place for it");
      }
      if (task_.at != 0) {
        SHEAF_TRY(CheckSchemaUnchanged(*moment_, child.path, child.directory, task_.at));
      }
      sources_.push_back(std::move(child));
      return true;
    };
    SHEAF_TRY(moment_->ForEach(entries, add));
  }
  return {};
}

Status Copier::Resolve(Source& source) {
  if (source.table.exists()) return {};
  if (source.parent != nullptr) SHEAF_TRY(Resolve(*source.parent));
  const Directory& directory = source.directory;
  source.table = {.path = source.path,
                  .id = directory.id,
                  .holds = directory.holds,
                  .definition = directory.definition};
  return CompleteKeyRule(source.parent != nullptr ? source.parent->table.definition : TableDef(),
                         source.path.view().name(), source.table.definition,
                         [&]() -> Result<std::shared_ptr<const Schema>> {
                           SHEAF_ASSIGN(source.schema, ReadStoredSchema(*moment_, source.table));
                           return source.schema;
                         });
}

Result<const TableBuilder::Place*> Copier::PlaceOf(Session& session, Source& source) {
  if (source.place != nullptr) return source.place;
  SHEAF_TRY(Resolve(source));
  if (source.parent == nullptr) {
    SHEAF_ASSIGN(source.place, builder_.OpenRoot(session, source.schema));
  } else {
    SHEAF_ASSIGN(const TableBuilder::Place* const parent, PlaceOf(session, *source.parent));
    SHEAF_ASSIGN(source.place, builder_.OpenChild(session, *parent, source.path.view().name(),
                                                  source.directory, source.schema));
  }
  return source.place;
}

// The schema is the first thing that such a copy commits.
Status Copier::OpenDeclared(Session& session) {
  SHEAF_ASSIGN(const TableBuilder::Place* const root, builder_.OpenRoot(session, nullptr));
  converter_.emplace(builder_, *root);
  if (task_.directory != 0 || !task_.next_key.empty()) return {};
  Source& source = sources_.front();
  SHEAF_TRY(Resolve(source));
  SHEAF_ASSIGN(const auto old, ReadStoredSchema(*moment_, source.table));
  const Table declared{
      .id = task_.declared_id, .holds = kHoldsFiles, .definition = root->table.definition};
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(const auto given, ReadStoredSchema(*snapshot, declared));
  const KeyRule& rule = declared.definition.key_rule();
  SHEAF_ASSIGN(const Schema schema,
               ConvertedSchema(old.get(), given != nullptr ? *given : *rule.schema, rule));

  std::string text;
  AppendSchemaFile(text, schema);
  if (text.size() > limits::kSchemaBytes) {
    return Invalid("the schema would have {} bytes and the limit is {}", text.size(),
                   limits::kSchemaBytes);
  }
  // The builder gives a body its own inode number and id.
  const ItemHeader header{.mtime = task_.target.since,
                          .ctime = task_.target.since,
                          .body = {.inode = kFirstFileInode, .size = text.size(), .id = 1}};
  std::string record;
  EncodeRecord(header, {}, record);
  builder_.AddItem(*root, root->table.codec().PositionOf(kSchemaFile), std::move(record));
  builder_.AddBytes(0, std::move(text));
  task_.next_key = RangeOf(Space::kItems, source.directory.id).begin;
  return Commit(session);
}

Result<bool> Copier::CopyItems(Session& session, engine::Reader& reader, Source& source) {
  SHEAF_TRY(session.CheckCancellation());
  SHEAF_TRY(Resolve(source));
  // A partition that is newer than the copy's time appears only if it has an item from then.
  const bool is_newer = task_.at != 0 && source.directory.ctime > task_.at;
  if (!converter_ && !is_newer) SHEAF_TRY(PlaceOf(session, source));
  name_ = {};
  engine::KeyRange keys = RangeOf(Space::kItems, source.directory.id);
  keys.begin = std::max(keys.begin, task_.next_key);
  const auto rows = reader.Scan(std::move(keys), engine::Direction::kForward);
  for (; rows->valid(); rows->Next()) {
    if (++passed_rows_ % kCopiedRowsPerYield == 0) std::this_thread::yield();
    task_.next_key = rows->key();
    if (IsItemKey(rows->key())) {
      SHEAF_ASSIGN(const bool is_whole,
                   CopyItem(session, reader, source, rows->key(), rows->value()));
      if (!is_whole) return false;
    }
    task_.next_key.push_back('\0');
    SHEAF_ASSIGN(const bool has_time, CommitIfFull(session));
    if (!has_time) return false;
  }
  SHEAF_TRY(rows->status());
  return true;
}

Result<bool> Copier::CopyItem(Session& session, engine::Reader& reader, Source& source,
                              std::string_view key, std::string_view row) {
  std::string record(row);
  if (IsContinued(row)) SHEAF_TRY(CompleteRecord(reader, ItemKey::OfRow(key), record));
  ItemView item;
  source.table.codec().DecodeName(key, name_, item);
  if (Status decoded = DecodeRecord(record, item); !decoded) {
    return Within(Quote(fmt::format("{}/{}", source.path.view().text(), item.name)),
                  std::move(decoded.error()));
  }
  const bool resumes = task_.next_byte != 0;
  const bool is_schema = IsSchemaFile(item.name);
  if (!resumes && (item.header.ExpiredAt(session.store().Now()) || (converter_ && is_schema))) {
    return true;
  }
  // It refers to no inline bytes if it is used.
  const Body body = item.header.body;

  KeyConverter::Converted copy;
  std::string origin;
  if (converter_) {
    std::string_view below = source.path.view().text().substr(task_.from.view().text().size());
    if (!below.empty()) below.remove_prefix(1);
    SHEAF_ASSIGN(copy, converter_->Convert(session, source.table, below, item));
    origin = fmt::format("{}/{}", source.path.view().text(), item.name);
  } else {
    SHEAF_ASSIGN(copy.place, PlaceOf(session, source));
    copy.position = Position::OfRow(key);
    copy.record = std::move(record);
  }
  if (resumes) {
    builder_.ResumeItem(*copy.place, copy.position);
  } else {
    task_.rows += !is_schema;
    task_.bytes += is_schema ? 0 : copy.record.size();
    builder_.AddItem(*copy.place, copy.position, std::move(copy.record), std::move(origin));
  }
  return body.id == 0 ? true : CopyBody(session, reader, body);
}

Result<bool> Copier::CopyBody(Session& session, engine::Reader& reader, const Body& body) {
  while (true) {
    std::string bytes;
    SHEAF_ASSIGN(const std::uint64_t offset,
                 ReadStoredBytes(reader, body, task_.next_byte, kCopiedBodyBytes, bytes));
    task_.next_byte = offset + bytes.size();
    if (!bytes.empty()) builder_.AddBytes(offset, std::move(bytes));
    if (task_.next_byte >= body.size) break;
    ++passed_rows_;
    SHEAF_ASSIGN(const bool has_time, CommitIfFull(session));
    if (!has_time) return false;
  }
  task_.next_byte = 0;
  return true;
}

Result<bool> Copier::CommitIfFull(Session& session) {
  if (!builder_.IsFull(session) && passed_rows_ < kPassedRowsPerCommit) return true;
  SHEAF_TRY(Commit(session));
  return std::chrono::steady_clock::now() < deadline_;
}

Status Copier::Commit(Session& session) {
  SHEAF_TRY(session.CheckCancellation());
  SHEAF_TRY(builder_.Flush(
      session, [&](engine::Transaction& transaction) { return SaveProgress(transaction, task_); }));
  ++task_.commits;
  passed_rows_ = 0;
  return {};
}

}  // namespace sheaf::store

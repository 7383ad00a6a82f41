#include "store/backup/restore.h"

#include <algorithm>

#include "base/text.h"
#include "store/backup/backup_codec.h"
#include "store/catalog/catalog.h"
#include "store/catalog/detached.h"
#include "store/changes/feed_state.h"
#include "store/keys/image_keys.h"
#include "store/moments/moment_list.h"
#include "store/scan/listing.h"

namespace sheaf::store {
namespace {

using engine::KeyRange;
using engine::Transaction;

constexpr std::size_t kSourcePieceBytes = 256 * limits::kKiB;
constexpr std::size_t kRowsPerLoad = 4000;
constexpr std::size_t kBytesPerLoad = limits::kMiB;

Status ChangeMark(engine::Engine& engine, absl::FunctionRef<Status(Transaction&)> change) {
  const auto session = engine.OpenSession(engine::SessionMode::kBlocking);
  SHEAF_TRY(session->Transact({{ContainersGroup()}}, change));
  engine.AwaitDurable(session->TakeTicket());
  return {};
}

Status Unmark(engine::Engine& engine) {
  return ChangeMark(engine, [](Transaction& transaction) {
    transaction.Delete(RestoreMarkKey());
    return Status();
  });
}

Status RequireAlone(engine::Engine& engine) {
  SHEAF_ASSIGN(const auto others, engine.OtherProcesses());
  if (others.empty()) return {};
  // Closing the gate removes those that have died.
  SHEAF_TRY(engine.gate().Close(engine::SessionMode::kBlocking));
  SHEAF_ASSIGN(const auto running, engine.OtherProcesses());
  if (running.empty()) return {};
  return Invalid("the target is in use by a running server, so nothing was changed; stop it first");
}

Status RequireNone(engine::Reader& reader, Detached::Kind kind, std::string_view what,
                   std::string_view remedy) {
  return ForEachDetached(reader, DetachedRows(kind), [&](const Detached& kept) -> Result<bool> {
    return Fail(Code::kNotEmpty,
                "the target is not empty: it holds {} {}. Nothing was changed; {}, or restore into "
                "a new folder or database",
                what, Quote(kept.path), remedy);
  });
}

Status RequireEmpty(engine::Engine& engine) {
  SHEAF_ASSIGN(const auto store, Store::Open(engine, {}));
  Session session(*store, engine::SessionMode::kBlocking);
  SHEAF_ASSIGN(const std::vector<Container> containers, ListContainers(session));
  for (const Container& container : containers) {
    std::string found;
    if (std::ranges::count(kFirstContainers, container.name) == 0) found = container.name;
    SHEAF_ASSIGN(const Path root, Path::Parse(container.name));
    SHEAF_TRY(List(session, root, {}, [&](const ListEntry& entry) {
      found = fmt::format("{}/{}", container.name, entry.name);
      return false;
    }));
    if (!found.empty()) {
      return Fail(Code::kNotEmpty,
                  "the target is not empty: it holds {}. Nothing was changed; restore into a new "
                  "folder or database",
                  Quote(found));
    }
  }
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_TRY(RequireNone(*snapshot, Detached::Kind::kBackup, "a DynamoDB backup of",
                        "remove that with DeleteBackup"));
  return RequireNone(*snapshot, Detached::Kind::kDropped, "the dropped table",
                     "bring that back with `sheaf table undrop`, free it with `sheaf table purge`");
}

// Marks the store as partial, and then deletes all else.
Status Claim(engine::Engine& engine) {
  std::string row;
  SHEAF_ASSIGN(const bool is_partial,
               engine.OpenSession(engine::SessionMode::kBlocking)->Get(RestoreMarkKey(), row));
  SHEAF_TRY(RequireAlone(engine));
  if (!is_partial) SHEAF_TRY(RequireEmpty(engine));
  SHEAF_TRY(ChangeMark(engine, [](Transaction& transaction) {
    transaction.Put(RestoreMarkKey(), {});
    return Status();
  }));
  // A server that starts from here on finds the mark.
  if (Status alone = RequireAlone(engine); !alone) {
    if (!is_partial) SHEAF_TRY(Unmark(engine));
    return alone;
  }

  const KeyRange containers = KeyRange::Prefixed(ContainersGroup());
  SHEAF_TRY(engine.DropRange({containers.end, ImageRows().end}));
  return ChangeMark(engine, [&](Transaction& transaction) -> Status {
    std::vector<std::string> keys;
    SHEAF_TRY(transaction.ForEach(containers, [&](std::string_view key, std::string_view) {
      keys.emplace_back(key);
      return Result<bool>(true);
    }));
    for (const std::string& key : keys) transaction.Delete(key);
    transaction.Put(RestoreMarkKey(), {});
    return {};
  });
}

// Stores rows in transactions of some size, however small the frames are.
class RowLoader {
 public:
  Status Add(engine::Session& session, const std::vector<BackupDecoder::Row>& rows) {
    for (const auto& [key, value] : rows) {
      if (DirectoryOfSchemaRow(key) != 0 || key == moments_) continue;
      rows_.emplace_back(key, value);
      bytes_ += key.size() + value.size();
      if (rows_.size() == kRowsPerLoad || bytes_ >= kBytesPerLoad) SHEAF_TRY(Flush(session));
    }
    return {};
  }

  Status Flush(engine::Session& session) {
    SHEAF_TRY(session.Transact({}, [&](Transaction& transaction) -> Status {
      // Rows that are known to be absent are cheaper to write.
      SHEAF_TRY(transaction.Prefetch(
          rows_.size(), [&](std::size_t i) -> std::string_view { return rows_[i].first; }));
      for (const auto& [key, value] : rows_) transaction.Put(key, value);
      return {};
    }));
    rows_.clear();
    bytes_ = 0;
    return {};
  }

 private:
  const std::string moments_ = MomentListKey();
  std::vector<std::pair<std::string, std::string>> rows_;
  std::size_t bytes_ = 0;
};

// Calls `on_frame` for each frame of a whole store's backup.
Status DecodeWholeStore(BackupSource source, BackupDecoder& decoder,
                        absl::FunctionRef<Status(FrameKind)> on_frame) {
  SHEAF_TRY(ReadBackupSource(source, [&](std::string_view& input) -> Status {
    SHEAF_ASSIGN(const std::optional<FrameKind> kind, decoder.Take(input));
    if (decoder.header().is_of_table()) {
      return Invalid(
          "the backup holds only the table {}, which is restored into a running server; leave out "
          "--data and --engine",
          Quote(decoder.header().table.view().text()));
    }
    return kind ? on_frame(*kind) : Status();
  }));
  return decoder.Finish();
}

}  // namespace

Status ReadBackupSource(BackupSource source, absl::FunctionRef<Status(std::string_view&)> take) {
  std::string buffer(kSourcePieceBytes, '\0');
  while (true) {
    SHEAF_ASSIGN(const std::size_t size, source(buffer));
    if (size == 0) return {};
    for (std::string_view input(buffer.data(), size); !input.empty();) SHEAF_TRY(take(input));
  }
}

Status CheckRestorable(BackupSource source) {
  BackupDecoder decoder;
  return DecodeWholeStore(source, decoder, [](FrameKind) { return Status(); });
}

Result<std::vector<AccessKey>> Restore(BackupSource source, TargetOpener open_target) {
  BackupDecoder decoder;
  RowLoader loader;
  std::unique_ptr<engine::Engine> engine;
  std::unique_ptr<engine::Session> session;
  SHEAF_TRY(DecodeWholeStore(source, decoder, [&](FrameKind kind) -> Status {
    if (kind == FrameKind::kRows) return loader.Add(*session, decoder.rows());
    if (kind == FrameKind::kEnd) return loader.Flush(*session);
    SHEAF_ASSIGN(engine, open_target());
    SHEAF_TRY(Claim(*engine));
    SHEAF_TRY(engine->RaiseFormat(decoder.header().format));
    session = engine->OpenSession(engine::SessionMode::kBlocking);
    // The target's clock may be behind the source's.
    return session->Transact({}, [&](Transaction& transaction) -> Status {
      SHEAF_TRY(transaction.Stamp(decoder.header().stamp));
      return {};
    });
  }));
  SHEAF_TRY(ForkFeeds(*session, decoder.header().settled));
  SHEAF_ASSIGN(const auto snapshot, session->Snapshot());
  std::vector<AccessKey> keys;
  SHEAF_TRY(snapshot->ForEach(KeyRange::Prefixed(AccessKeysGroup()), [&](auto key, auto row) {
    // A damaged one lets nobody in, and `sheaf check` reports it.
    if (Result<AccessKey> decoded = DecodeAccessKey(key, row)) keys.push_back(*std::move(decoded));
    return Result<bool>(true);
  }));
  SHEAF_TRY(Unmark(*engine));
  return keys;
}

}  // namespace sheaf::store

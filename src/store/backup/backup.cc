#include "store/backup/backup.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/changes/feed_state.h"
#include "store/keys/image_keys.h"
#include "store/keys/keys.h"
#include "store/moments/moment_list.h"
#include "store/scan/listing.h"

namespace sheaf::store {
namespace {

using engine::KeyRange;
using engine::Transaction;

constexpr std::size_t kFrameBytes = limits::kMiB;
// A frame is restored as one transaction.
constexpr std::size_t kFrameRows = 4000;

// All but the engine's own.
KeyRange AllRows() { return {"\1", "\xFF"}; }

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
  return {};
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
  SHEAF_TRY(engine.DropRange({containers.end, AllRows().end}));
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

Status LoadRows(engine::Session& session, std::string_view content) {
  std::vector<std::pair<std::string_view, std::string_view>> rows;
  for (ByteReader reader(content); !reader.finished();) {
    const std::string_view key = reader.Sized();
    const std::string_view value = reader.Sized();
    if (!reader.ok() || !AllRows().Contains(key) || engine::GroupOf(key).empty() ||
        value.size() > engine::kValueBytes) {
      return Invalid("the backup holds a row that Sheaf did not write; take a new one");
    }
    rows.emplace_back(key, value);
  }
  return session.Transact({}, [&](Transaction& transaction) -> Status {
    // Rows that are known to be absent are cheaper to write.
    SHEAF_TRY(transaction.Prefetch(rows.size(), [&](std::size_t i) { return rows[i].first; }));
    for (const auto& [key, value] : rows) transaction.Put(key, value);
    return {};
  });
}

// Returns a stamp above `floor`, after which the engine gives out none below it.
Result<Nanos> TakeStamp(engine::Session& session, Nanos floor) {
  Nanos stamp = 0;
  SHEAF_TRY(session.Transact({}, [&](Transaction& transaction) -> Status {
    SHEAF_ASSIGN(stamp, transaction.Stamp(floor));
    return {};
  }));
  return stamp;
}

}  // namespace

Result<Backup> Backup::Start(Session& session, std::string& out) {
  SHEAF_TRY(session.RequireBlocking());
  Backup backup;
  const Nanos settled = session.store().engine().SettledStamp();
  SHEAF_ASSIGN(backup.snapshot_, session.engine().Snapshot());
  SHEAF_ASSIGN(const Nanos stamp, TakeStamp(session.engine(), 0));
  backup.cursor_ = backup.snapshot_->Scan(OrdinaryRows(), engine::Direction::kForward);
  SHEAF_TRY(backup.cursor_->status());
  std::string header;
  // Read after the snapshot was taken, the mark covers every row in it.
  const int format = session.store().engine().format();
  AppendVarint(header, format);
  AppendLittle(header, stamp);
  if (format > engine::kFirstFormat) AppendLittle(header, settled);
  backup.frames_.Append(out, FrameKind::kHeader, header);
  return backup;
}

Status Backup::Continue(std::string& out) {
  SHEAF_TRY(cursor_->status());
  std::string content;
  const std::string moments = MomentListKey();
  for (std::size_t rows = 0; cursor_->valid() && rows < kFrameRows && content.size() < kFrameBytes;
       ++rows, cursor_->Next()) {
    if (cursor_->key() == moments) continue;
    AppendSized(content, cursor_->key());
    AppendSized(content, cursor_->value());
  }
  if (const Status read = cursor_->status(); !read) {
    // The reply has begun, so only this can tell its reader the cause. The next call fails.
    frames_.Append(out, FrameKind::kFailure, read.error().detail);
    return {};
  }
  frames_.Append(out, FrameKind::kRows, content);
  if (cursor_->valid()) return {};
  frames_.Append(out, FrameKind::kEnd, {});
  cursor_.reset();
  return {};
}

Status Restore(FrameParser::Source source, TargetOpener open_target) {
  FrameParser frames(source);
  SHEAF_TRY(frames.Next());
  ByteReader header(frames.content());
  const std::uint64_t format = header.Varint();
  if (format < engine::kFirstFormat || format > kFormat) {
    return Invalid(
        "the backup has format version {}, and this release reads up to {}; use a newer one",
        format, kFormat);
  }
  const auto stamp = header.Little<Nanos>();
  const Nanos settled = header.rest().empty() ? 0 : header.Little<Nanos>();
  if (!header.ok() || !IsStamp(stamp) || settled < 0 || settled > stamp) {
    return Invalid("the backup starts with a time that Sheaf did not write; take a new one");
  }

  SHEAF_ASSIGN(const std::unique_ptr<engine::Engine> target, open_target());
  engine::Engine& engine = *target;
  SHEAF_TRY(Claim(engine));
  SHEAF_TRY(engine.RaiseFormat(static_cast<int>(format)));
  const auto session = engine.OpenSession(engine::SessionMode::kBlocking);
  // The target's clock may be behind the source's.
  SHEAF_TRY(TakeStamp(*session, stamp));
  while (true) {
    SHEAF_ASSIGN(const FrameKind kind, frames.Next());
    if (kind == FrameKind::kEnd) break;
    SHEAF_TRY(LoadRows(*session, frames.content()));
  }
  SHEAF_TRY(ForkFeeds(*session, settled));
  return Unmark(engine);
}

}  // namespace sheaf::store

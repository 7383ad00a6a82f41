#include "store/catalog/detached.h"

#include "base/bytes.h"
#include "store/jobs/garbage.h"
#include "store/keys/catalog_keys.h"

namespace sheaf::store {
namespace {

std::string DetachedPrefix(Detached::Kind kind, std::uint64_t container, std::string_view path) {
  std::string key = DetachedRows(kind).begin;
  AppendBig64(key, container);
  return key.append(path);
}

}  // namespace

std::string Detached::Key() const {
  std::string key = DetachedPrefix(kind, ContainerOf(directory.id), path) + '\0';
  AppendBig64(key, was_replaced ? 0 : ~since);
  return key;
}

engine::KeyRange DetachedRows() {
  return engine::KeyRange::Prefixed(Group(Space::kMeta, 0, kDetachedLabel));
}

engine::KeyRange DetachedRows(Detached::Kind kind) {
  return engine::KeyRange::Prefixed(DetachedRows().begin + static_cast<char>(kind));
}

engine::KeyRange DetachedRows(Detached::Kind kind, std::uint64_t container,
                              std::string_view prefix) {
  return engine::KeyRange::Prefixed(DetachedPrefix(kind, container, prefix));
}

engine::KeyRange DetachedAt(Detached::Kind kind, std::uint64_t container, std::string_view path) {
  return engine::KeyRange::Prefixed(DetachedPrefix(kind, container, path) + '\0');
}

Result<Detached> DecodeDetached(std::string_view key, std::string_view row) {
  using enum Detached::Kind;
  ByteReader name(key.substr(engine::GroupOf(key).size()));
  Detached detached{.kind = name.Little<Detached::Kind>()};
  name.Big64();
  detached.path = name.Take(name.rest().find('\0'));
  name.Byte();
  detached.was_replaced = name.Big64() == 0;
  ByteReader value(row);
  detached.since = value.Little<Nanos>();
  SHEAF_ASSIGN(detached.directory, DecodeDirectory(value.Sized()));
  detached.note = value.rest();
  const Detached::Kind kind = detached.kind;
  if (!IsStamp(detached.since) || detached.Key() != key ||
      (kind != kBackup && kind != kDropped && kind != kHidden && kind != kAttached)) {
    return Fail(Code::kStorage, "the entry of a dropped or unfinished table is damaged");
  }
  return detached;
}

Result<std::optional<Detached>> ReadDetached(engine::PointReader& reader, std::string_view key) {
  std::string row;
  SHEAF_ASSIGN(const bool found, reader.Get(key, row));
  if (!found) return std::nullopt;
  SHEAF_ASSIGN(Detached detached, DecodeDetached(key, row));
  return detached;
}

Status ForEachDetached(engine::Reader& reader, engine::KeyRange rows,
                       absl::FunctionRef<Result<bool>(Detached)> visit) {
  return reader.ForEach(std::move(rows),
                        [&](std::string_view key, std::string_view row) -> Result<bool> {
                          Result<Detached> detached = DecodeDetached(key, row);
                          return detached ? visit(*std::move(detached)) : true;
                        });
}

void PutDetached(engine::Transaction& transaction, const Detached& detached) {
  std::string row;
  AppendLittle(row, detached.since);
  AppendSized(row, EncodeDirectory(detached.directory));
  transaction.Put(detached.Key(), row.append(detached.note));
}

void NoteAttached(engine::Transaction& transaction, Detached detached) {
  transaction.Delete(detached.Key());
  detached.kind = Detached::Kind::kAttached;
  detached.was_replaced = false;
  detached.note.clear();
  PutDetached(transaction, detached);
}

Status DiscardDetached(Session& session, engine::Transaction& transaction,
                       const Detached& detached) {
  SHEAF_ASSIGN(const Nanos now, transaction.Stamp());
  transaction.Delete(detached.Key());
  PutGarbage(transaction, {.kind = Garbage::Kind::kDirectory,
                           .id = detached.directory.id,
                           .detail = detached.directory.holds,
                           .since = session.store().DueAtOnce(now)});
  return {};
}

Result<bool> DiscardIfListed(Session& session, const Detached& detached) {
  bool is_listed = false;
  SHEAF_TRY(ChangeDirectoriesOf(
      session, ContainerOf(detached.directory.id), [&](CatalogWriter& catalog) -> Status {
        SHEAF_ASSIGN(const auto stored, ReadDetached(catalog.transaction(), detached.Key()));
        is_listed = stored && stored->since == detached.since;
        return stored && is_listed ? DiscardDetached(session, catalog.transaction(), *stored)
                                   : Status();
      }));
  return is_listed;
}

}  // namespace sheaf::store

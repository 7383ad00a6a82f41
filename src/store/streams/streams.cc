#include "store/streams/streams.h"

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory_change.h"
#include "store/changes/partition_changes.h"

namespace sheaf::store {
namespace {

Status CheckGrowth(PathView path, const StreamDef& stream, std::uint32_t shards) {
  if (shards >= stream.shards) return {};
  return Fail(Code::kFewerShards, "{} has {} shards, and the count cannot fall; give at least that",
              Quote(path.text()), stream.shards);
}

}  // namespace

Result<StreamDef> StreamOf(const Table& table) {
  if (table.definition.stream) return *table.definition.stream;
  if (!table.exists()) {
    return Fail(Code::kNotFound, "there is no stream {}; check its path, or create it",
                Quote(table.path.text()));
  }
  return Fail(Code::kNotStream, "{} is a directory or a table, and no stream; check its path",
              Quote(table.path.text()));
}

// No session caches a missing table, so the gate stays open.
Status CreateStream(Session& session, PathView path, StreamDef definition) {
  SHEAF_TRY(session.RequireBlocking());
  Status created = ChangeDirectories(session, path, [&](CatalogWriter& catalog) -> Status {
    SHEAF_ASSIGN(DirectoryEntry entry, catalog.Read(path));
    if (entry.exists()) {
      return Fail(Code::kItemExists, "the {} {} exists already; use it, or choose another path",
                  entry.definition.stream ? "stream" : "directory", Quote(path.text()));
    }
    SHEAF_ASSIGN(entry, catalog.Create(path));
    if (entry.definition.key_rule().is_declared()) {
      return Invalid("{} would be a partition of a table; give the stream a name without '='",
                     Quote(path.text()));
    }
    entry.directory.holds |= kHoldsRecords;
    entry.directory.definition.stream = definition;
    catalog.Save(entry);
    return session.RequireFormat(2);
  });
  return Audited(session, std::move(created),
                 {.action = "create", .target = path.text(), .detail = "stream"});
}

Result<StreamDef> GetStream(Session& session, PathView path) {
  SHEAF_ASSIGN(const Table table, FindTable(session, path));
  return StreamOf(table);
}

Status GrowStream(Session& session, PathView path, std::uint32_t shards) {
  SHEAF_ASSIGN(const StreamDef seen, GetStream(session, path));
  // Closing the gate holds up every request, so only a change gets that far.
  if (shards <= seen.shards) return CheckGrowth(path, seen, shards);
  Status grown = ChangeAlone(session, path, Needs::kAnyDirectory,
                             [&](CatalogWriter& catalog, DirectoryEntry entry) -> Status {
                               SHEAF_ASSIGN(StreamDef stream, StreamOf(entry));
                               SHEAF_TRY(CheckGrowth(path, stream, shards));
                               stream.shards = shards;
                               entry.directory.definition.stream = stream;
                               catalog.Save(entry);
                               return {};
                             });
  return Audited(session, std::move(grown),
                 {.action = "redefine", .target = path.text(), .detail = "shards"});
}

Status DropStream(Session& session, PathView path) {
  SHEAF_TRY(GetStream(session, path));
  Status dropped = ChangeAlone(session, path, Needs::kAnyDirectory,
                               [&](CatalogWriter& catalog, const DirectoryEntry& entry) -> Status {
                                 SHEAF_TRY(StreamOf(entry));
                                 SHEAF_TRY(RecordDeparture(session, catalog.transaction(), entry));
                                 return catalog.Drop(entry);
                               });
  return Audited(session, std::move(dropped), {.action = "drop", .target = path.text()});
}

}  // namespace sheaf::store

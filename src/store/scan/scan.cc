#include "store/scan/scan.h"

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"
#include "store/scan/row_walk.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kNonBlockingRanges = 64;

// A marker is refused by a scan that would read it differently.
std::string_view MarkerPurpose(const ScanSpec& spec) {
  if (spec.whole_container) return spec.reverse ? "reverse container marker" : "container marker";
  return spec.reverse ? "reverse marker" : "marker";
}

std::string MarkerText(const ScanSpec& spec, const ScanPosition& last) {
  std::string bytes;
  AppendVarint(bytes, last.table);
  AppendVarint(bytes, last.taken_from_group);
  return Seal(MarkerPurpose(spec), bytes.append(last.position));
}

Result<ScanPosition> ParseMarker(const ScanSpec& spec) {
  if (spec.marker.empty()) return ScanPosition();
  const std::string bytes = Unseal(MarkerPurpose(spec), spec.marker).value_or("");
  ByteReader reader(bytes);
  ScanPosition resume{.table = reader.Varint()};
  resume.taken_from_group = reader.Varint();
  resume.position = reader.rest();
  if (!reader.ok() || resume.position.find(engine::kGroupEnd, 1) == std::string::npos) {
    return Invalid("the Marker {} is not a NextMarker of this kind of scan; send one unchanged",
                   Quote(spec.marker));
  }
  return resume;
}

}  // namespace

Result<ScanPage> Scan(Session& session, PathView path, const ScanSpec& spec, ItemSink sink) {
  SHEAF_ASSIGN(const ScanPosition resume, ParseMarker(spec));
  SHEAF_ASSIGN(const ScanPlan plan, PlanScan(spec));
  if (!plan.names_groups || plan.positions.size() > kNonBlockingRanges || spec.whole_container) {
    SHEAF_TRY(session.RequireBlocking());
  }
  Pins pins(session);
  if (!spec.marker.empty() && !spec.whole_container) pins.Add(path, resume.table);
  SHEAF_ASSIGN(engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  SHEAF_ASSIGN(const Table table, ResolveExisting(session, path));
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  hold.reset();

  RowWalk walk(*snapshot, session, session.store().Now(), plan, spec, sink);
  if (spec.whole_container) {
    SHEAF_TRY(ForEachDirectoryId(*snapshot, table.container, resume.table,
                                 [&](std::uint64_t id) -> Result<bool> {
                                   SHEAF_TRY(walk.Walk(id, resume));
                                   return !walk.cut();
                                 }));
  } else {
    SHEAF_TRY(walk.Walk(table.directory.id, resume));
  }
  return ScanPage{walk.cut() ? MarkerText(spec, walk.last()) : std::string(), walk.rows_read()};
}

}  // namespace sheaf::store

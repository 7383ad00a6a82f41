#include "store/scan/scan.h"

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"
#include "store/catalog/resolve.h"
#include "store/scan/row_walk.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kNonBlockingRanges = 64;

// A marker is refused by a scan, or a release, that would read it differently.
std::string_view MarkerPurpose(const ScanSpec& spec) {
  if (spec.whole_container) return spec.reverse ? "reverse container scan" : "container scan";
  return spec.reverse ? "reverse scan" : "scan";
}

std::string MarkerText(const ScanSpec& spec, const ScanResume& rest) {
  std::string bytes;
  AppendVarint(bytes, rest.table);
  rest.taken.AppendTo(bytes);
  AppendVarint(bytes, rest.is_inclusive);
  return Seal(MarkerPurpose(spec), bytes.append(rest.position.bytes()));
}

Result<ScanResume> ParseMarker(const ScanSpec& spec) {
  if (spec.marker.empty()) return ScanResume();
  const std::string bytes = Unseal(MarkerPurpose(spec), spec.marker).value_or("");
  ByteReader reader(bytes);
  ScanResume resume{.table = reader.Varint()};
  resume.taken = GroupCounts::Read(reader);
  resume.is_inclusive = reader.Varint() != 0;
  std::optional<Position> position = Position::Parse(reader.rest());
  if (!reader.ok() || !position) {
    return Invalid("the Marker {} is not a NextMarker of this kind of scan; send one unchanged",
                   Quote(spec.marker));
  }
  resume.position = *std::move(position);
  return resume;
}

}  // namespace

Result<ScanPage> Scan(Session& session, PathView path, const ScanSpec& spec, ItemSink sink) {
  SHEAF_ASSIGN(const ScanResume resume, ParseMarker(spec));
  Pins pins(session);
  if (!spec.marker.empty() && !spec.whole_container) pins.Add(path, resume.table);
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  const Table& table = snapshot.table;
  SHEAF_ASSIGN(ScanPlan plan, PlanScan(table.codec(), spec));
  if (!plan.names_groups || plan.positions.size() > kNonBlockingRanges || spec.whole_container) {
    SHEAF_TRY(session.RequireBlocking());
  }

  const WalkOptions options{.now = session.store().Now(),
                            .budget = spec.budget,
                            .outlives_reader = session.store().engine().is_shared()};
  RowWalk walk(*snapshot.reader, session, plan, spec, options, sink);
  if (spec.whole_container) {
    SHEAF_TRY(ForEachDirectoryId(
        *snapshot.reader, table.container, resume.table, [&](std::uint64_t id) -> Result<bool> {
          SHEAF_ASSIGN(const SharedKeyRule keys, ReadDeclaredKeys(*snapshot.reader, id));
          const KeyCodec codec(id, keys != nullptr ? *keys : PlainKeyRule());
          // Keys that cannot be this directory's name nothing in it.
          plan = PlanScan(codec, spec).value_or(ScanPlan());
          SHEAF_TRY(walk.Walk(codec, resume));
          return !walk.cut();
        }));
  } else {
    SHEAF_TRY(walk.Walk(table.codec(), resume));
  }
  return ScanPage{walk.cut() ? MarkerText(spec, walk.rest()) : std::string(), walk.rows_read()};
}

}  // namespace sheaf::store

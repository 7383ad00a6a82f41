#include "store/scan/listing.h"

#include <algorithm>
#include <tuple>

#include "store/catalog/catalog.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// One run of entries in name order: a slice of the items, or the subdirectories.
struct Run {
  std::unique_ptr<engine::Cursor> cursor;
  std::size_t order_key_offset;
  bool holds_directories;

  std::string_view order_key() const { return cursor->key().substr(order_key_offset); }
};

bool ComesLater(const Run& a, const Run& b) {
  return std::tuple(a.order_key(), a.holds_directories) >
         std::tuple(b.order_key(), b.holds_directories);
}

// Opens only the slices that hold rows, so a small table costs little.
Status AddSlices(engine::Reader& reader, std::uint64_t table, const std::string& from,
                 std::vector<Run>& runs) {
  const auto probe = reader.Scan(RangeOf(Space::kItems, table), engine::Direction::kForward);
  while (probe->valid()) {
    engine::KeyRange slice =
        engine::KeyRange::Prefixed(probe->key().substr(0, engine::kKeyHeaderBytes));
    probe->SkipTo(slice.end);
    slice.begin += from;
    runs.push_back({reader.Scan(std::move(slice), engine::Direction::kForward),
                    engine::kKeyHeaderBytes, false});
  }
  return probe->status();
}

// Returns whether the listing goes on.
Result<bool> Offer(const Run& run, Nanos now, std::string& name,
                   absl::FunctionRef<bool(const ListEntry&)> visit) {
  if (run.holds_directories) {
    SHEAF_ASSIGN(const Directory directory, DecodeDirectory(run.cursor->value()));
    return visit({.name = NameOfOrderKey(run.order_key(), name), .directory = &directory});
  }
  if (!IsItemKey(run.cursor->key())) return true;
  ItemHeader header;
  SHEAF_TRY(DecodeRowHeader(run.cursor->value(), header));
  const std::string_view row = run.cursor->value();
  return header.ExpiredAt(now) || visit({.name = NameOfOrderKey(run.order_key(), name),
                                         .item = &header,
                                         .record = IsContinued(row) ? std::string_view() : row});
}

}  // namespace

Status List(Session& session, PathView path, Listed listed, std::string_view after,
            absl::FunctionRef<bool(const ListEntry&)> visit) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  Table table{path};
  SHEAF_TRY(Resolve(session, *snapshot, table));
  if (!table.exists) return Fail(Code::kNotFound);

  std::string from;
  if (!after.empty()) {
    AppendOrderKey(from, after);
    from = After(from);
  }
  std::vector<Run> runs;
  engine::KeyRange entries = EntriesOf(table.directory.id);
  const std::size_t offset = entries.begin.size();
  entries.begin += from;
  runs.push_back({snapshot->Scan(std::move(entries), engine::Direction::kForward), offset, true});
  if (listed == Listed::kAll) SHEAF_TRY(AddSlices(*snapshot, table.directory.id, from, runs));
  for (const Run& run : runs) SHEAF_TRY(run.cursor->status());
  std::erase_if(runs, [](const Run& run) { return !run.cursor->valid(); });

  const Nanos now = session.store().Now();
  std::string name;
  std::ranges::make_heap(runs, ComesLater);
  while (!runs.empty()) {
    std::ranges::pop_heap(runs, ComesLater);
    SHEAF_ASSIGN(const bool goes_on, Offer(runs.back(), now, name, visit));
    if (!goes_on) break;
    engine::Cursor& cursor = *runs.back().cursor;
    cursor.Next();
    if (cursor.valid()) {
      std::ranges::push_heap(runs, ComesLater);
    } else {
      SHEAF_TRY(cursor.status());
      runs.pop_back();
    }
  }
  return {};
}

}  // namespace sheaf::store

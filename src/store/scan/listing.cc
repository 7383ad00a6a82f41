#include "store/scan/listing.h"

#include <algorithm>
#include <tuple>

#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/items/records.h"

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

// Opens only the slices that hold rows, so a small table costs little. It seeks straight to `from`
// in each, since the rows before that may be many and deleted.
Status AddSlices(engine::Reader& reader, std::uint64_t table, const std::string& from,
                 std::vector<Run>& runs) {
  engine::KeyRange rows = RangeOf(Space::kItems, table);
  rows.begin.append(1, '\0').append(from);
  const auto probe = reader.Scan(std::move(rows), engine::Direction::kForward);
  while (probe->valid()) {
    engine::KeyRange slice =
        engine::KeyRange::Prefixed(probe->key().substr(0, engine::kKeyHeaderBytes));
    probe->SkipTo(slice.end + from);
    slice.begin += from;
    runs.push_back({reader.Scan(std::move(slice), engine::Direction::kForward),
                    engine::kKeyHeaderBytes, false});
  }
  return probe->status();
}

void SkipUnwanted(Run& run, const NameFilter* names) {
  while (names != nullptr && run.holds_directories && run.cursor->valid()) {
    const std::optional<std::string_view> next = names->SkipFrom(run.order_key());
    if (!next) return;
    run.cursor->SkipTo(
        std::string(run.cursor->key().substr(0, run.order_key_offset)).append(*next));
  }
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

Status List(Session& session, PathView path, const ListSpec& spec,
            absl::FunctionRef<bool(const ListEntry&)> visit) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  engine::Reader& reader = *snapshot.reader;

  const std::string from = spec.after.empty() ? std::string() : After(OrderKeyOf(spec.after));
  std::vector<Run> runs;
  engine::KeyRange entries = EntriesOf(snapshot.table.id);
  const std::size_t offset = entries.begin.size();
  entries.begin += from;
  runs.push_back({reader.Scan(std::move(entries), engine::Direction::kForward), offset, true});
  SkipUnwanted(runs.back(), spec.names);
  if (!spec.only_directories) SHEAF_TRY(AddSlices(reader, snapshot.table.id, from, runs));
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
    SkipUnwanted(runs.back(), spec.names);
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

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

// A declared table's items are in the order of their keys, among which a directory has no place.
struct ComesLater {
  bool operator()(const Run& a, const Run& b) const {
    if (is_declared && a.holds_directories != b.holds_directories) return a.holds_directories;
    return std::tuple(a.order_key(), a.holds_directories) >
           std::tuple(b.order_key(), b.holds_directories);
  }

  bool is_declared;
};

// Whether a listing of a declared table that has come to `name` is past the items.
Result<bool> IsAmongDirectories(engine::Reader& reader, const Table& table, std::string_view name) {
  const std::vector<KeyColumn>& columns = table.definition.key_rule().partition_by;
  if (!columns.empty() && name.starts_with(columns.front().name + '=')) return true;
  std::string row;
  return reader.Get(EntriesOf(table.id).begin + OrderKeyOf(name), row);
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
Result<bool> Offer(const Run& run, const KeyCodec& codec, Nanos now, NameBuffer& name,
                   absl::FunctionRef<bool(const ListEntry&)> visit) {
  if (run.holds_directories) {
    SHEAF_ASSIGN(const Directory directory, DecodeDirectory(run.cursor->value()));
    return visit({.name = NameOfOrderKey(run.order_key(), name.storage), .directory = &directory});
  }
  if (!IsItemKey(run.cursor->key())) return true;
  ItemView item;
  const std::string_view row = run.cursor->value();
  SHEAF_TRY(DecodeRowHeader(row, item.header));
  codec.DecodeName(run.cursor->key(), name, item);
  if (item.header.ExpiredAt(now) || item.name.size() > limits::kNameBytes) return true;
  return visit({.name = item.name,
                .item = &item.header,
                .record = IsContinued(row) ? std::string_view() : row});
}

}  // namespace

Status List(Session& session, PathView path, const ListSpec& spec,
            absl::FunctionRef<bool(const ListEntry&)> visit) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  engine::Reader& reader = *snapshot.reader;

  const KeyCodec codec = snapshot.table.codec();
  const ComesLater comes_later{codec.rule().is_declared()};
  std::string from = spec.after.empty() ? std::string() : After(OrderKeyOf(spec.after));
  std::string items_from = from;
  bool lists_items = !spec.only_directories;
  if (comes_later.is_declared && lists_items && !spec.after.empty()) {
    SHEAF_ASSIGN(const bool past_items, IsAmongDirectories(reader, snapshot.table, spec.after));
    lists_items = !past_items;
    if (lists_items) from.clear();
    items_from = After(codec.KeyOf(spec.after).bytes().substr(engine::kKeyHeaderBytes));
  }
  std::vector<Run> runs;
  engine::KeyRange entries = EntriesOf(snapshot.table.id);
  const std::size_t offset = entries.begin.size();
  entries.begin += from;
  runs.push_back({reader.Scan(std::move(entries), engine::Direction::kForward), offset, true});
  SkipUnwanted(runs.back(), spec.names);
  if (lists_items) SHEAF_TRY(AddSlices(reader, snapshot.table.id, items_from, runs));
  for (const Run& run : runs) SHEAF_TRY(run.cursor->status());
  std::erase_if(runs, [](const Run& run) { return !run.cursor->valid(); });

  const Nanos now = session.store().Now();
  NameBuffer name;
  std::ranges::make_heap(runs, comes_later);
  while (!runs.empty()) {
    std::ranges::pop_heap(runs, comes_later);
    SHEAF_ASSIGN(const bool goes_on, Offer(runs.back(), codec, now, name, visit));
    if (!goes_on) break;
    engine::Cursor& cursor = *runs.back().cursor;
    cursor.Next();
    SkipUnwanted(runs.back(), spec.names);
    if (cursor.valid()) {
      std::ranges::push_heap(runs, comes_later);
    } else {
      SHEAF_TRY(cursor.status());
      runs.pop_back();
    }
  }
  return {};
}

}  // namespace sheaf::store

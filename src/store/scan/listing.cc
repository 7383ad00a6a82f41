#include "store/scan/listing.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/bytes.h"
#include "store/access/caller.h"
#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

// One run of entries in listing order: a slice of the items, or some of the subdirectories.
struct Run {
  std::unique_ptr<engine::Cursor> cursor;
  std::size_t order_key_offset;
  bool holds_directories;
  bool comes_last =
      false;  // True of a declared table's partitions, among whose keys they have no place.

  std::string_view order_key() const { return cursor->key().substr(order_key_offset); }
};

bool ComesLater(const Run& a, const Run& b) {
  return std::tuple(a.comes_last, a.order_key(), a.holds_directories) >
         std::tuple(b.comes_last, b.order_key(), b.holds_directories);
}

// Where a declared table lists this name: with the item that has it, or else as a file.
std::string DeclaredOrderKey(const KeyCodec& codec, std::string_view name) {
  const ItemKey key = codec.KeyOf(name);
  if (codec.NameOfKey(key.bytes()) == name)
    return std::string(key.bytes().substr(engine::kKeyHeaderBytes));
  std::string label;
  AppendLabelOfFile(label, name);
  return OrderKeyOf(label);
}

// The subdirectories of a declared table that are not its partitions, in the order of its items.
// Each value is a name and then its entry.
class DirectoriesByKey final : public engine::Cursor {
 public:
  // Adds those of these entries that lie at `from` or later. Call `Start` after the last.
  Status Add(engine::Reader& reader, const KeyCodec& codec, engine::KeyRange entries,
             std::string_view from) {
    const std::size_t offset = EntriesOf(codec.table()).begin.size();
    std::string buffer;
    return reader.ForEach(std::move(entries), [&](std::string_view key, std::string_view row) {
      const std::string_view name = NameOfOrderKey(key.substr(offset), buffer);
      if (std::string order_key = DeclaredOrderKey(codec, name); order_key >= from) {
        std::string& value = rows_[std::move(order_key)];
        AppendSized(value, name);
        value.append(row);
      }
      return Result<bool>(true);
    });
  }

  void Start() { MoveTo(rows_.begin()); }
  Status status() const override { return {}; }
  void Next() override { MoveTo(std::next(row_)); }
  void SkipTo(std::string_view bound) override { MoveTo(rows_.lower_bound(bound)); }

 private:
  using Rows = std::map<std::string, std::string, std::less<>>;

  void MoveTo(Rows::const_iterator row) {
    row_ = row;
    valid_ = row != rows_.end();
    if (valid_) key_ = row->first, value_ = row->second;
  }

  Rows rows_;
  Rows::const_iterator row_;
};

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

Status AddRunsByName(engine::Reader& reader, const Table& table, const ListSpec& spec,
                     std::vector<Run>& runs) {
  const std::string from = spec.after.empty() ? std::string() : After(OrderKeyOf(spec.after));
  engine::KeyRange entries = EntriesOf(table.id);
  const std::size_t offset = entries.begin.size();
  entries.begin += from;
  runs.push_back({reader.Scan(std::move(entries), engine::Direction::kForward), offset, true});
  return spec.only_directories ? Status() : AddSlices(reader, table.id, from, runs);
}

// A name alone says where the listing goes on, whatever was deleted or added meanwhile.
Status AddRunsByKey(engine::Reader& reader, const Table& table, std::string_view after,
                    std::vector<Run>& runs) {
  const KeyCodec codec = table.codec();
  const engine::KeyRange entries = EntriesOf(table.id);
  engine::KeyRange partitions{entries.end, entries.end};
  if (const std::vector<KeyColumn>& columns = codec.rule().partition_by; !columns.empty()) {
    const std::string start = columns.front().name + '=';
    std::string prefix = OrderKeyOf(start);
    if (!SplitName(start).sorting_key) prefix.resize(start.size());
    partitions = engine::KeyRange::Prefixed(entries.begin + prefix);
    engine::KeyRange rest = partitions;
    if (after.starts_with(start)) rest.begin = After(entries.begin + OrderKeyOf(after));
    runs.push_back({reader.Scan(std::move(rest), engine::Direction::kForward), entries.begin.size(),
                    true, true});
    if (after.starts_with(start)) return {};
  }
  const std::string from = after.empty() ? std::string() : After(DeclaredOrderKey(codec, after));
  auto others = std::make_unique<DirectoriesByKey>();
  SHEAF_TRY(others->Add(reader, codec, {entries.begin, partitions.begin}, from));
  SHEAF_TRY(others->Add(reader, codec, {partitions.end, entries.end}, from));
  others->Start();
  runs.push_back({std::move(others), 0, true});
  return AddSlices(reader, table.id, from, runs);
}

void SkipUnwanted(Run& run, const NameFilter* names) {
  while (names != nullptr && run.holds_directories && run.order_key_offset != 0 &&
         run.cursor->valid()) {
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
    ByteReader row(run.cursor->value());
    const std::string_view text =
        run.order_key_offset == 0 ? row.Sized() : NameOfOrderKey(run.order_key(), name.storage);
    SHEAF_ASSIGN(const Directory directory, DecodeDirectory(row.rest()));
    return visit({.name = text, .directory = &directory});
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

Status ListAll(Session& session, PathView path, const ListSpec& spec,
               absl::FunctionRef<bool(const ListEntry&)> visit) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  engine::Reader& reader = *snapshot.reader;

  const KeyCodec codec = snapshot.table.codec();
  std::vector<Run> runs;
  SHEAF_TRY(codec.rule().is_declared() && !spec.only_directories
                ? AddRunsByKey(reader, snapshot.table, spec.after, runs)
                : AddRunsByName(reader, snapshot.table, spec, runs));
  for (Run& run : runs) SkipUnwanted(run, spec.names);
  for (const Run& run : runs) SHEAF_TRY(run.cursor->status());
  std::erase_if(runs, [](const Run& run) { return !run.cursor->valid(); });

  const Nanos now = session.store().Now();
  NameBuffer name;
  std::ranges::make_heap(runs, ComesLater);
  while (!runs.empty()) {
    std::ranges::pop_heap(runs, ComesLater);
    SHEAF_ASSIGN(const bool goes_on, Offer(runs.back(), codec, now, name, visit));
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

}  // namespace

Status List(Session& session, PathView path, const ListSpec& spec,
            absl::FunctionRef<bool(const ListEntry&)> visit) {
  if (Reaches(session, path)) return ListAll(session, path, spec, visit);
  const AncestorAccess through(session);
  return ListAll(session, path, {spec.after, /*only_directories=*/true, spec.names},
                 [&](const ListEntry& entry) {
                   Path child(path);
                   return !child.AppendName(entry.name) || !Sees(session, child) || visit(entry);
                 });
}

}  // namespace sheaf::store

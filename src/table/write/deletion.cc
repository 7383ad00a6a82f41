#include "table/write/deletion.h"

#include <set>

#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/pins.h"
#include "store/items/items.h"
#include "store/scan/scan.h"
#include "table/plan/partitions.h"
#include "table/read/filter_check.h"
#include "table/read/reader.h"
#include "table/schema/schema_file.h"

namespace sheaf::table {
namespace {

constexpr std::size_t kBatchNames = 4096;

// Deletes items in batches, while another session is reading.
class Deleter {
 public:
  // `id` is that of the directory at `table`, and nothing is deleted from a later one.
  Deleter(const store::Session& reader, PathView table, std::uint64_t id,
          const expr::Condition* condition)
      : session_(reader.store(), engine::SessionMode::kBlocking, reader.waits()),
        pins_(session_),
        condition_(condition) {
    pins_.Add(table, id);
  }
  // The caller's session has no ticket for these writes.
  ~Deleter() { session_.AwaitDurable(); }

  Status Add(PathView directory, std::string_view name) {
    if (names_.size() == kBatchNames || directory != directory_.view()) {
      SHEAF_TRY(Flush());
      directory_ = Path(directory);
    }
    names_.emplace_back(name);
    return {};
  }

  Status Flush() {
    if (names_.empty()) return {};
    std::vector<store::NamedWrite> writes;
    writes.reserve(names_.size());
    for (const std::string& name : names_) {
      writes.push_back({name, {.kind = store::Write::Kind::kDelete, .condition = condition_}});
    }
    SHEAF_ASSIGN(const auto outcomes, store::WriteBatch(session_, directory_, writes));
    names_.clear();
    for (const Status& outcome : outcomes) {
      if (!outcome && outcome.error().code != Code::kConditionFailed) return outcome;
    }
    return {};
  }

 private:
  store::Session session_;
  store::Pins pins_;
  const expr::Condition* const condition_;
  Path directory_;
  std::vector<std::string> names_;
};

// Of a path from the table. The table's own is empty.
std::string_view ParentPath(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

Status DeleteItems(store::Session& session, PathView directory, Deleter& deleter) {
  std::string marker;
  do {
    Status added;
    SHEAF_ASSIGN(store::ScanPage page,
                 store::Scan(session, directory, {.marker = marker}, [&](const ItemView& item) {
                   added = deleter.Add(directory, item.name);
                   return added.has_value();
                 }));
    SHEAF_TRY(std::move(added));
    marker = std::move(page.next_marker);
  } while (!marker.empty());
  return deleter.Flush();
}

}  // namespace

Status DeleteTable(store::Session& session, PathView table) {
  store::Pins pins(session);
  SHEAF_ASSIGN(const std::uint64_t id, pins.AddCurrent(table));
  SHEAF_ASSIGN(const std::vector<std::string> others, OtherDirectories(session, table));
  if (others.empty()) return store::DropDirectory(session, table);

  std::set<std::string_view> kept;
  for (std::string_view path : others) {
    do {
      path = ParentPath(path);
    } while (kept.insert(path).second);
  }
  SHEAF_ASSIGN(const std::vector<Partition> partitions, AllPartitions(session, table));
  Deleter deleter(session, table, id, nullptr);
  for (const Partition& partition : partitions) {
    Path directory(table);
    SHEAF_TRY(directory.Append(partition.path));
    if (kept.contains(partition.path)) {
      SHEAF_TRY(store::Audited(
          session, DeleteItems(session, directory, deleter),
          {.action = "delete-rows", .target = directory.view().text(), .detail = "all"}));
    } else if (kept.contains(ParentPath(partition.path))) {
      SHEAF_TRY(store::DropDirectory(session, directory));
    }
  }
  return {};
}

Status DeleteRows(store::Session& session, PathView table, const expr::Condition& filter) {
  store::Pins pins(session);
  SHEAF_ASSIGN(const std::uint64_t id, pins.AddCurrent(table));
  SHEAF_ASSIGN(const std::optional<Schema> stored, GetSchema(session, table));
  const Schema* const schema = stored ? &*stored : nullptr;
  if (Status fits = CheckFilterFitsTable(session, table, schema, filter); !fits) {
    return Within("nothing was deleted", std::move(fits.error()));
  }
  SHEAF_ASSIGN(Plan plan, MakePlan(session, {.table = table, .filter = &filter}));
  if (RowsMayMove(plan)) {
    SHEAF_ASSIGN(plan, MakePlan(session, {.table = table, .filter = &filter, .index = 0}));
  }
  Deleter deleter(session, table, id, &filter);
  SHEAF_TRY(Read(session, plan, {}, [&](const Row& row) -> Result<bool> {
    SHEAF_TRY(deleter.Add(row.directory, row.item.name));
    return true;
  }));
  return deleter.Flush();
}

}  // namespace sheaf::table

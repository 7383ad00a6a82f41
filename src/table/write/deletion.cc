#include "table/write/deletion.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/pins.h"
#include "store/items/items.h"
#include "store/scan/scan.h"
#include "table/plan/partitions.h"
#include "table/plan/pieces.h"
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
    deleted_ += std::ranges::count_if(outcomes, [](const Status& it) { return it.has_value(); });
    for (const Status& outcome : outcomes) {
      if (!outcome && outcome.error().code != Code::kConditionFailed) return outcome;
    }
    return {};
  }

  std::uint64_t deleted() const { return deleted_; }

 private:
  store::Session session_;
  store::Pins pins_;
  const expr::Condition* const condition_;
  Path directory_;
  std::vector<std::string> names_;
  std::uint64_t deleted_ = 0;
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

Result<Plan> PlanDeletion(store::Session& session, PathView table, const expr::Condition& filter,
                          std::string_view marker) {
  if (!marker.empty()) {
    return MakePlan(session, {.table = table, .filter = &filter, .index = IndexOfPieces(marker)});
  }
  SHEAF_ASSIGN(const std::optional<Schema> stored, GetSchema(session, table));
  const Schema* const schema = stored ? &*stored : nullptr;
  if (Status fits = CheckFilterFitsTable(session, table, schema, filter); !fits) {
    return Within("nothing was deleted", std::move(fits.error()));
  }
  return MakePlan(session, {.table = table, .filter = &filter});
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

Result<Deletion> DeleteRows(store::Session& session, PathView table, const expr::Condition& filter,
                            const DeletionOptions& options) {
  store::Pins pins(session);
  SHEAF_ASSIGN(const std::uint64_t id, pins.AddCurrent(table));
  SHEAF_ASSIGN(const store::Table resolved, store::GetTable(session, table));
  // Its items are its shards, and each would take all of its records along.
  if (resolved.definition.stream) {
    return Invalid(
        "{} is a stream, whose records no filter selects; name a table, or lower the stream's "
        "retention",
        Quote(table.text()));
  }
  SHEAF_ASSIGN(const Plan plan, PlanDeletion(session, table, filter, options.marker));
  Deleter deleter(session, table, id, &filter);
  std::uint64_t matches = 0;
  Result<ReadOutcome> read =
      Read(session, plan, {.marker = options.marker, .budget = options.budget},
           [&](const Row& row) -> Result<bool> {
             ++matches;
             if (options.is_dry_run) return true;
             SHEAF_TRY(deleter.Add(row.directory, row.item.name));
             return true;
           });
  Status outcome = read ? deleter.Flush() : Fail(read.error());
  if (!options.is_dry_run) {
    if (!outcome && matches > 0 && outcome.error().code == Code::kUnavailable) {
      outcome = Fail(Code::kOutcomeUnknown, "some of the rows may have been deleted; then: {}",
                     outcome.error().detail);
    }
    // Rows that went before a failure belong in the audit trail too.
    const std::string count = fmt::format("{} rows", deleter.deleted());
    static_cast<void>(
        store::Audited(session, deleter.deleted() > 0 ? Status() : outcome,
                       {.action = "delete-rows", .target = table.text(), .detail = count}));
  }
  SHEAF_TRY(std::move(outcome));
  return Deletion{options.is_dry_run ? matches : deleter.deleted(), std::move(read->next_marker)};
}

}  // namespace sheaf::table

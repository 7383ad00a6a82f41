#include "query/deletion.h"

#include <set>

#include "query/partitions.h"
#include "query/reader.h"
#include "query/schema_file.h"
#include "store/directories.h"
#include "store/items.h"
#include "store/listing.h"
#include "store/scan.h"

namespace sheaf::query {
namespace {

constexpr std::size_t kBatchNames = 4096;

// Deletes items in batches, while another session is reading.
class Deleter {
 public:
  Deleter(store::Store& store, const expr::Condition* condition)
      : session_(store, engine::Pace::kPatient), condition_(condition) {}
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
  const expr::Condition* const condition_;
  Path directory_;
  std::vector<std::string> names_;
};

Result<bool> HoldsOtherDirectory(store::Session& session, PathView directory) {
  bool found = false;
  SHEAF_TRY(store::List(session, directory, store::Listed::kDirectories, {},
                        [&](const store::ListEntry& entry) {
                          found = !IsPartitionName(entry.name);
                          return !found;
                        }));
  return found;
}

Status DeleteItems(store::Session& session, PathView directory) {
  Deleter deleter(session.store(), nullptr);
  Status added;
  SHEAF_TRY(store::Scan(session, directory, {}, [&](const ItemView& item) {
    added = deleter.Add(directory, item.name);
    return added.has_value();
  }));
  return added ? deleter.Flush() : added;
}

}  // namespace

Status DeleteTable(store::Session& session, PathView table) {
  SHEAF_ASSIGN(const std::vector<Path> directories, TableDirectories(session, table));
  std::set<PathView> kept;
  for (const Path& directory : directories) {
    SHEAF_ASSIGN(const bool holds_other, HoldsOtherDirectory(session, directory));
    if (!holds_other) continue;
    for (PathView path = directory; kept.insert(path).second && path != table;)
      path = path.parent();
  }
  for (const Path& directory : directories) {
    if (kept.contains(directory)) {
      SHEAF_TRY(DeleteItems(session, directory));
    } else if (directory.view() == table || kept.contains(directory.view().parent())) {
      SHEAF_TRY(store::DropDirectory(session, directory));
    }
  }
  return {};
}

Status DeleteRows(store::Session& session, PathView table, const expr::Condition& filter) {
  SHEAF_ASSIGN(const std::optional<Schema> schema, GetSchema(session, table));
  SHEAF_ASSIGN(
      const Plan plan,
      MakePlan({.table = table, .schema = schema ? &*schema : nullptr, .filter = &filter}));
  Deleter deleter(session.store(), &filter);
  SHEAF_TRY(Read(session, plan, {}, [&](const Row& row) -> Result<bool> {
    SHEAF_TRY(deleter.Add(row.directory, row.item.name));
    return true;
  }));
  return deleter.Flush();
}

}  // namespace sheaf::query

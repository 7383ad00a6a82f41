#include "table/write/naming.h"

#include <set>

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/resolve.h"
#include "store/keys/key_attributes.h"
#include "store/keys/spelling_evidence.h"
#include "store/scan/table_scan.h"
#include "table/plan/partitions.h"
#include "table/read/reader.h"
#include "table/write/row_layout.h"

namespace sheaf::table {
namespace {

using store::Partitioning;
using store::Spelling;
using ColumnList = std::vector<std::string>;

// Rows lie in the order of their keys' hashes, so the first of them are a fair sample.
constexpr std::uint64_t kRowsForSpelling = 100'000;

ColumnList NamesOf(const std::vector<store::KeyColumn>& columns) {
  ColumnList names;
  for (const store::KeyColumn& column : columns) names.push_back(column.name);
  return names;
}

ColumnList ColumnsOnPath(std::string_view path) {
  ColumnList columns;
  while (!path.empty()) {
    std::string_view name = TakeUntil(path, '/');
    columns.emplace_back(TakeUntil(name, '='));
  }
  return columns;
}

// The lists of columns under which the rows of these partitions lie.
Result<std::set<ColumnList>> ListsInUse(store::Session& session, PathView table,
                                        const std::vector<Partition>& partitions) {
  std::set<ColumnList> lists;
  for (const Partition& partition : partitions) {
    ColumnList columns = ColumnsOnPath(partition.path);
    if (lists.contains(columns)) continue;
    Path directory(table);
    SHEAF_TRY(directory.Append(partition.path));
    const Result<store::TableSnapshot> snapshot = store::OpenTableSnapshot(session, directory);
    if (!snapshot && snapshot.error().code == Code::kNotFound) continue;
    SHEAF_TRY(snapshot ? Status() : Fail(snapshot.error()));
    SHEAF_ASSIGN(const bool holds_rows, HoldsRows(session, *snapshot->reader, snapshot->table));
    if (holds_rows) lists.insert(std::move(columns));
  }
  return lists;
}

// A table without partitions stores nothing, so that its store keeps its format.
Status SurveyPartitioning(store::Session& session, const store::Table& table,
                          const ColumnList& given, store::Naming& naming) {
  std::vector<Partition> partitions;
  if (table.exists()) {
    SHEAF_ASSIGN(partitions, AllPartitions(session, table.path));
  }
  if (partitions.size() <= 1 && given.empty()) return {};
  SHEAF_ASSIGN(const std::set<ColumnList> lists, ListsInUse(session, table.path, partitions));
  naming.partitioning = lists.size() > 1 ? Partitioning::kMixed : Partitioning::kSet;
  if (lists.size() == 1) naming.partition_by = *lists.begin();
  if (lists.empty())
    naming.partition_by = given.empty() ? ColumnsOnPath(partitions.back().path) : given;
  return {};
}

// Nullopt if the table has no row.
Result<std::optional<store::SpellingEvidence>> SurveySpelling(store::Session& session,
                                                              const store::Table& table,
                                                              const store::KeyRule& keys) {
  std::optional<store::SpellingEvidence> evidence;
  if (!table.exists()) return evidence;
  SHEAF_ASSIGN(const Plan plan, MakePlan(session, {.table = table.path, .as_stored = true}));
  SHEAF_TRY(Read(session, plan, {.limit = kRowsForSpelling}, [&](const Row& row) {
    if (store::IsRow(row.item)) (evidence ? *evidence : evidence.emplace()).Observe(keys, row.item);
    return Result<bool>(true);
  }));
  return evidence;
}

// Refuses a path whose partitions are not those that the table around it has stored.
Status CheckPartitionPath(store::Session& session, const store::Table& table) {
  if (table.definition.key_rule().partitioning != Partitioning::kMixed) return {};
  ColumnList given;
  for (PathView path = table.path; IsPartitionName(path.name()); path = path.parent()) {
    given.insert(given.begin(), ColumnsOnPath(path.name()).front());
    SHEAF_ASSIGN(const store::Table outer, store::FindTable(session, path.parent()));
    const store::KeyRule& rule = outer.definition.key_rule();
    if (rule.partitioning == Partitioning::kSet) {
      return store::OtherPartitioning(outer.path, NamesOf(rule.partition_by), given);
    }
  }
  return {};
}

// A large number has another spelling as a double, which would put a row in a second partition.
Status RefuseWidenedPartitions(const store::KeyRule& rule, const WriteSpec& spec) {
  for (const Field& column : spec.columns) {
    if (column.type != FieldType::kDouble || rule.schema == nullptr ||
        std::ranges::count(spec.partition_by, column.name) == 0)
      continue;
    const Field* const stored = rule.schema->Find(column.name);
    if (stored == nullptr || stored->type != FieldType::kLong) continue;
    return Invalid(
        "the table is partitioned by the long column {}, and the rows have it as a double; give it "
        "as a long",
        Quote(column.name));
  }
  return {};
}

bool NeedsSpelling(const WriteSpec& spec) {
  return std::ranges::any_of(spec.columns, [&](const Field& column) {
    return (column.name == spec.key || column.name == spec.sorting_key) &&
           store::DependsOnSpelling(column.type);
  });
}

}  // namespace

Result<store::Naming> FollowNaming(store::Session& session, PathView path, WriteSpec& spec) {
  // A mistake in the request itself is the more useful one to hear of.
  SHEAF_TRY(RowLayout::Of(spec));
  SHEAF_ASSIGN(const store::Table table, store::FindTable(session, path));
  const store::KeyRule& rule = table.definition.key_rule();
  if (rule.key.exists() &&
      (spec.key != rule.key.name || spec.sorting_key != rule.sorting_key.name)) {
    return Invalid(
        "the table has the key {}{}; give the rows the same", Quote(rule.key.name),
        rule.sorting_key.exists() ? " and the sorting key " + Quote(rule.sorting_key.name) : "");
  }
  if (rule.is_declared()) spec.declared = table.definition.keys;

  SHEAF_TRY(CheckPartitionPath(session, table));

  store::Naming unstored;
  ColumnList columns = NamesOf(rule.partition_by);
  if (rule.partitioning == Partitioning::kUnset) {
    SHEAF_TRY(SurveyPartitioning(session, table, spec.partition_by, unstored));
    columns = unstored.partition_by;
  }
  if (rule.partitioning == Partitioning::kSet || unstored.partitioning == Partitioning::kSet) {
    if (!spec.partition_by.empty() && spec.partition_by != columns) {
      return store::OtherPartitioning(path, columns, spec.partition_by);
    }
    spec.partition_by = std::move(columns);
  }

  SHEAF_TRY(RefuseWidenedPartitions(rule, spec));

  if (rule.is_declared() || !NeedsSpelling(spec)) return unstored;
  Spelling spelling = rule.spelling;
  if (spelling == Spelling::kUnset) {
    // The table may have no schema yet, as when V3IO's SDK wrote it.
    const store::KeyRule keys{
        .key = {spec.key}, .sorting_key = {spec.sorting_key}, .buckets = spec.buckets};
    SHEAF_ASSIGN(const auto evidence, SurveySpelling(session, table, keys));
    spelling = unstored.spelling = evidence ? evidence->Conclude(spec.spelling) : spec.spelling;
  }
  if (spelling != Spelling::kMixed) spec.spelling = spelling;
  return unstored;
}

Status StoreNaming(store::Session& session, PathView path, const store::Naming& naming) {
  const bool has_columns = naming.partitioning != Partitioning::kUnset;
  const bool has_spelling = naming.spelling != Spelling::kUnset;
  if (!has_columns && !has_spelling) return {};
  SHEAF_TRY(DefineNaming(session, path, naming, store::IfDefined::kKeep));
  SHEAF_ASSIGN(const store::Table table, store::GetTable(session, path));
  const store::KeyRule& rule = table.definition.key_rule();
  if (!rule.is_declared() && (!has_spelling || rule.spelling == naming.spelling) &&
      (!has_columns || NamesOf(rule.partition_by) == naming.partition_by)) {
    return {};
  }
  return Fail(Code::kUnavailable, "another writer has just defined the table; send it again");
}

Status SetNaming(store::Session& session, PathView path, const store::Naming& naming) {
  SHEAF_TRY(store::CheckPartitionColumns(naming.partition_by));
  SHEAF_ASSIGN(const store::Table table, store::FindTable(session, path));
  if (table.definition.key_rule().is_declared()) {
    return Invalid("{} is declared, and keeps its definition; create another table",
                   Quote(path.text()));
  }
  if (naming.partitioning != Partitioning::kUnset && table.exists()) {
    SHEAF_ASSIGN(const std::vector<Partition> partitions, AllPartitions(session, path));
    SHEAF_ASSIGN(const std::set<ColumnList> lists, ListsInUse(session, path, partitions));
    for (const ColumnList& list : lists) {
      if (list != naming.partition_by)
        return store::OtherPartitioning(path, list, naming.partition_by);
    }
  }
  if (naming.spelling != Spelling::kUnset) {
    SHEAF_ASSIGN(const auto evidence, SurveySpelling(session, table, table.definition.key_rule()));
    const Spelling held = evidence ? evidence->Conclude(naming.spelling) : naming.spelling;
    if (held != naming.spelling) {
      return Invalid("the names in {} have the spelling {}, and not {}; overwrite the table",
                     Quote(path.text()), NameOf(held), NameOf(naming.spelling));
    }
  }
  return store::Audited(
      session, DefineNaming(session, path, naming, store::IfDefined::kReplace),
      {.action = "redefine", .target = path.text(), .detail = "partition columns or spelling"});
}

Result<std::vector<std::string>> PartitionColumns(store::Session& session, PathView path) {
  SHEAF_ASSIGN(const store::Table table, store::GetTable(session, path));
  const store::KeyRule& rule = table.definition.key_rule();
  if (rule.partitioning == Partitioning::kSet) return NamesOf(rule.partition_by);
  return PartitionAttributes(session, path);
}

Result<store::Spelling> SpellingOf(store::Session& session, PathView path) {
  SHEAF_ASSIGN(const store::Table table, store::GetTable(session, path));
  const store::KeyRule& rule = table.definition.key_rule();
  if (rule.spelling != Spelling::kUnset || !store::SpellingEvidence::Matters(rule))
    return rule.spelling;
  SHEAF_ASSIGN(const auto evidence, SurveySpelling(session, table, rule));
  return evidence ? evidence->Conclude(Spelling::kFrames) : Spelling::kUnset;
}

}  // namespace sheaf::table

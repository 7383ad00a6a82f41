#include "table/read/ordered_reader.h"

#include <vector>

#include "store/catalog/pins.h"
#include "store/scan/read_ahead.h"
#include "table/plan/partitions.h"
#include "table/plan/pieces.h"

namespace sheaf::table {
namespace {

// The directories that the filter does not rule out.
Result<std::vector<Path>> DirectoriesToMerge(store::Session& session, const Plan& plan) {
  SHEAF_TRY(session.RequireBlocking());
  store::ReadAhead read_ahead;
  const store::ReadAhead::Scope scope(session, read_ahead);
  Pruner pruner(plan);
  std::vector<Path> directories;
  for (PartitionWalk walk(plan.spec.table, &pruner);;) {
    SHEAF_ASSIGN(const auto partition,
                 walk.Next(session, [&](std::string_view path) { return pruner.Excludes(path); }));
    if (!partition) return directories;
    SHEAF_TRY(directories.emplace_back(plan.spec.table).Append(partition->path));
  }
}

Result<PieceList> OpenPieces(const Plan& plan, std::uint64_t table, std::string_view purpose,
                             std::string_view text) {
  std::optional<PieceList> list = UnsealPieces(purpose, text, 0);
  if (!list)
    return Invalid("the marker or the split is not from this query; start again without it");
  if (list->table != table) return store::TableGone(plan.spec.table);
  return *std::move(list);
}

}  // namespace

store::OrderedScan OrderedScanOf(const Plan& plan) {
  const QuerySpec& spec = plan.spec;
  store::OrderedScan scan{.filter = spec.filter,
                          .seek = plan.seek ? &*plan.seek : nullptr,
                          .sharding_keys = plan.keys,
                          .sort_start = plan.sort_start,
                          .sort_end = plan.sort_end,
                          .order_by = spec.order_by,
                          .reverse = spec.reverse,
                          .missing_last = spec.missing_last};
  if (plan.attributes) scan.attributes = *plan.attributes;
  return scan;
}

Result<ReadOutcome> ReadInOrder(store::Session& session, const Plan& plan,
                                const ReadOptions& options, RowSink sink) {
  store::Pins pins(session);
  SHEAF_ASSIGN(const std::uint64_t table, pins.AddCurrent(plan.spec.table));
  store::OrderedScan scan = OrderedScanOf(plan);
  scan.expected_rows = options.limit;
  scan.budget = options.step;
  if (!options.split.empty()) SHEAF_TRY(OpenPieces(plan, table, PurposeOf(plan), options.split));
  const std::string purpose = "ordered " + PurposeOf(plan);
  PieceList left;
  if (!options.marker.empty()) {
    SHEAF_ASSIGN(left, OpenPieces(plan, table, purpose, options.marker));
  }
  if (!left.pieces.empty()) scan.marker = left.pieces.front().marker;

  std::vector<Path> partitions;
  const bool is_flat = plan.rule->is_declared() && plan.rule->partition_by.empty();
  SHEAF_ASSIGN(const bool has_partitions,
               is_flat ? false : store::HasPartitions(session, plan.spec.table));
  if (has_partitions) {
    SHEAF_ASSIGN(partitions, DirectoriesToMerge(session, plan));
  }
  const std::vector<PathView> directories(partitions.begin(), partitions.end());
  scan.directories = has_partitions ? std::span(directories) : std::span(&plan.spec.table, 1);

  std::uint64_t rows = 0;
  Result<bool> wants_more = true;
  SHEAF_ASSIGN(store::ScanPage page,
               ScanInOrder(session, scan, [&](const ItemView& item, PathView directory) {
                 wants_more = sink({item, directory, 0, session});
                 return wants_more.value_or(false) && ++rows != options.limit;
               }));
  SHEAF_TRY(std::move(wants_more));
  if (page.next_marker.empty()) return ReadOutcome{"", page.rows_read};
  return ReadOutcome{
      SealPieces(purpose, {table, plan.index_id(), {{.marker = std::move(page.next_marker)}}}),
      page.rows_read};
}

}  // namespace sheaf::table

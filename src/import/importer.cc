#include "import/importer.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <limits>

#include "base/hash.h"
#include "base/text.h"
#include "import/converter.h"
#include "import/notation.h"
#include "import/uploader.h"
#include "model/value_json.h"
#include "terminal/progress.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

constexpr std::int64_t kSampleRows = 2000;
constexpr std::int64_t kAllRows = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kListedRowErrors = 20;
constexpr std::size_t kPartitionsCounted = 100'000;
constexpr std::int64_t kSentRowsPerProgress = 1024;

bool LooksLikeTotals(const Row& row) {
  constexpr std::string_view kLabels[] = {"total", "totals", "sum", "grand total", "total:"};
  return std::ranges::any_of(kLabels, [&](std::string_view label) {
    return row.cells[0].text.size() == label.size() && EqualsIgnoringCase(row.cells[0].text, label);
  });
}

// Checks rows against `layout`, and gathers what a better layout would go by.
Result<FileProfile> ProfileWith(const Layout& layout, const Source& source, PathView table,
                                std::int64_t most_rows, bool spools) {
  SHEAF_ASSIGN(const auto converter, Converter::Create(layout, table, source.nulls));
  const std::vector<std::string>& names = source.rows.names();
  FileProfile profile{.layout = layout};
  const bool is_whole = most_rows == kAllRows;
  if (spools && is_whole && !layout.columns.empty()) profile.spool = std::make_unique<RowSpool>();
  DuplicateFinder keys;
  absl::flat_hash_set<std::uint64_t> partitions;
  terminal::ProgressBar progress("Checking");
  const auto for_each = is_whole ? ForEachRowAhead : ForEachRow;
  SHEAF_TRY(for_each(source, &progress, [&](const Row& row) -> Result<bool> {
    for (const Cell& cell : row.cells) {
      if (cell.column >= profile.column_stats.size() && row.fault.empty()) {
        profile.column_stats.resize(cell.column + 1);
      }
    }
    if (Status converted = converter->Convert(row, &profile.column_stats)) {
      ++profile.good_rows;
      const std::uint64_t partition = Hash(converter->partition());
      SHEAF_TRY(keys.Add(Hash(converter->name(), partition), row.line));
      if (profile.spool && !profile.spool->is_full()) SHEAF_TRY(profile.spool->Add(*converter));
      if (partitions.size() < kPartitionsCounted) partitions.insert(partition);
      profile.totals_line = !row.cells.empty() && LooksLikeTotals(row) ? row.line : 0;
    } else {
      ++profile.bad_rows;
      if (profile.row_errors.size() < kListedRowErrors) {
        profile.row_errors.push_back(std::move(converted.error().detail));
      }
    }
    return profile.good_rows + profile.bad_rows < most_rows;
  }));
  profile.column_stats.resize(names.size());
  profile.partitions = std::ssize(partitions);
  profile.has_more_partitions = partitions.size() == kPartitionsCounted;
  SHEAF_ASSIGN(profile.duplicates, keys.Finish());
  return profile;
}

}  // namespace

// Infers a layout from the first rows, and checks the whole file against it. If the whole file
// calls for another layout, the check is repeated with that one. The loop ends, since the
// statistics depend only on the notation and on stated types, and neither depends on them.
Result<FileProfile> ProfileRows(const Source& source, const LayoutSpec& spec, PathView table,
                                const Destination& destination, bool spools) {
  const std::vector<std::string>& names = source.rows.names();
  const bool has_header = !names.empty();
  FileProfile profile;
  for (const std::int64_t most_rows : {kSampleRows, kAllRows}) {
    for (bool is_settled = false; !is_settled;) {
      profile.spool.reset();
      SHEAF_ASSIGN(profile, ProfileWith(profile.layout, source, table, most_rows, spools));
      if (names.empty()) break;
      SHEAF_ASSIGN(Layout better, DecideLayout(names, profile.column_stats, spec, destination));
      SHEAF_TRY(CheckKeyTypes(better));
      is_settled = better == std::exchange(profile.layout, better);
    }
    if (names.empty()) continue;
    if (has_header || most_rows == kAllRows) SHEAF_TRY(CheckNamedColumns(names, spec));
    SHEAF_TRY(CheckFitsTable(profile.layout, table, destination));
  }
  // With no column there is no key to check, so a row without values has passed as good.
  if (names.empty() && (profile.bad_rows == 0 || profile.good_rows > 0)) {
    return Invalid(R"(has no rows{}; each line should be an object like {{"id": 1}})",
                   profile.good_rows > 0 ? " with a value" : "");
  }
  SHEAF_TRY(CheckNothingIsAmbiguous(profile.layout, profile.column_stats, spec));
  DecideScales(profile.column_stats, profile.layout);
  return profile;
}

Result<std::int64_t> CountRepeatedValues(const Source& source, const Layout& layout,
                                         PathView table) {
  SHEAF_ASSIGN(const auto converter, Converter::Create(layout, table, source.nulls));
  DuplicateFinder keys;
  std::string typed;
  terminal::ProgressBar progress("Checking");
  SHEAF_TRY(ForEachRowAhead(source, &progress, [&](const Row& row) -> Result<bool> {
    if (!converter->Convert(row, nullptr)) return true;
    typed.clear();
    AppendTypedValue(typed, *converter->value(layout.key));
    if (layout.sorting_key) AppendTypedValue(typed, *converter->value(*layout.sorting_key));
    for (const std::size_t column : layout.partition_by) {
      AppendTypedValue(typed, converter->value(column).value_or(Value::Null()));
    }
    SHEAF_TRY(keys.Add(Hash(typed), row.line));
    return true;
  }));
  SHEAF_ASSIGN(const Duplicates duplicates, keys.Finish());
  return duplicates.count;
}

Result<std::vector<std::string>> NamesOnLines(const Source& source, const Layout& layout,
                                              PathView table, std::vector<std::int64_t> lines) {
  SHEAF_ASSIGN(const auto converter, Converter::Create(layout, table, source.nulls));
  std::vector<std::string> names;
  terminal::ProgressBar progress("Checking");
  SHEAF_TRY(ForEachRow(source, &progress, [&](const Row& row) -> Result<bool> {
    if (std::ranges::binary_search(lines, row.line)) {
      SHEAF_TRY(converter->Convert(row, nullptr));
      names.emplace_back(converter->name());
    }
    return names.size() < lines.size();
  }));
  return names;
}

Status WriteRows(const Source& source, const FileProfile& profile, const client::Endpoint& endpoint,
                 PathView table) {
  RowSpool& spool = *profile.spool;
  Uploader uploader(endpoint, table, profile.layout);
  terminal::ProgressBar progress("Writing");
  std::int64_t sent = 0;
  const auto send_spooled = [&]() -> Status {
    SHEAF_TRY(spool.Drain([&](std::string_view key, std::string_view row) {
      if (sent++ % kSentRowsPerProgress == 0) {
        progress.Show(static_cast<double>(sent) / profile.good_rows);
      }
      return uploader.Add(key, row);
    }));
    return uploader.Flush();
  };
  const std::int64_t spooled = spool.size();
  if (spooled == profile.good_rows && profile.bad_rows == 0) return send_spooled();

  SHEAF_ASSIGN(const auto converter, Converter::Create(profile.layout, table, source.nulls));
  std::int64_t good_rows = 0;
  SHEAF_TRY(ForEachRowAhead(source, nullptr, [&](const Row& row) -> Result<bool> {
    if (const Status converted = converter->Convert(row, nullptr); !converted) {
      progress.Erase();
      terminal::PrintNotice("skipped " + converted.error().detail);
    } else if (++good_rows > spooled) {
      if (spool.is_full()) SHEAF_TRY(send_spooled());
      SHEAF_TRY(spool.Add(*converter));
    }
    return true;
  }));
  SHEAF_TRY(send_spooled());
  return source.lines.file().HasChanged() ? Invalid("it changed meanwhile") : Status();
}

}  // namespace sheaf::importing

#include "import/importer.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <limits>

#include "base/hash.h"
#include "base/text.h"
#include "import/converter.h"
#include "import/notation.h"
#include "import/uploader.h"
#include "terminal/progress.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

constexpr std::int64_t kSampleRows = 2000;
constexpr std::int64_t kAllRows = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kComplaints = 20;
constexpr std::size_t kPartitionsCounted = 100'000;
constexpr std::int64_t kRowsPerProgress = 1024;

// The visitor returns whether it wants more.
template <typename Visitor>
Status ForEachRow(const Source& source, ProgressBar& progress, Visitor visit) {
  SHEAF_TRY(source.rows.Rewind());
  for (std::int64_t count = 0;; ++count) {
    SHEAF_ASSIGN(const Row* const row, source.rows.Next());
    if (row == nullptr) return {};
    if (count % kRowsPerProgress == 0) {
      progress.Show(static_cast<double>(source.lines.bytes_read()) / source.lines.file().size());
    }
    SHEAF_ASSIGN(const bool wants_more, visit(*row));
    if (!wants_more) return {};
  }
}

bool LooksLikeTotals(const Row& row) {
  constexpr std::string_view kLabels[] = {"total", "totals", "sum", "grand total", "total:"};
  return std::ranges::any_of(kLabels, [&](std::string_view label) {
    return row.cells[0].text.size() == label.size() && EqualsIgnoringCase(row.cells[0].text, label);
  });
}

// Checks rows against `layout`, and gathers what a better layout would go by.
Result<Survey> SurveyBy(const Layout& layout, const Source& source, PathView table,
                        std::int64_t most_rows) {
  SHEAF_ASSIGN(const auto converter, Converter::Create(layout, table, source.nulls));
  const std::vector<std::string>& names = source.rows.names();
  Survey survey{.layout = layout};
  RepeatFinder keys;
  absl::flat_hash_set<std::uint64_t> partitions;
  ProgressBar progress("Checking");
  SHEAF_TRY(ForEachRow(source, progress, [&](const Row& row) -> Result<bool> {
    survey.tallies.resize(names.size());
    if (Status converted = converter->Convert(row, &survey.tallies)) {
      ++survey.good_rows;
      const std::uint64_t partition = Hash(converter->partition());
      SHEAF_TRY(keys.Add(Hash(converter->name(), partition), row.line));
      if (partitions.size() < kPartitionsCounted) partitions.insert(partition);
      survey.totals_line = !row.cells.empty() && LooksLikeTotals(row) ? row.line : 0;
    } else if (++survey.bad_rows; survey.complaints.size() < kComplaints) {
      survey.complaints.push_back(std::move(converted.error().detail));
    }
    return survey.good_rows + survey.bad_rows < most_rows;
  }));
  survey.tallies.resize(names.size());
  survey.partitions = std::ssize(partitions);
  survey.has_more_partitions = partitions.size() == kPartitionsCounted;
  SHEAF_ASSIGN(survey.repeats, keys.Finish());
  return survey;
}

}  // namespace

// The layout that fits the first rows usually fits all, and then one reading both proves it and
// checks by it. Otherwise the check is made again by the layout that the whole file asks for. That
// ends, since a tally depends only on the notation and on stated types, and neither depends on it.
Result<Survey> SurveyRows(const Source& source, const Wishes& wishes, PathView table,
                          const StoredTable& stored) {
  const std::vector<std::string>& names = source.rows.names();
  const bool has_header = !names.empty();
  Survey survey;
  for (const std::int64_t most_rows : {kSampleRows, kAllRows}) {
    for (bool is_settled = false; !is_settled;) {
      SHEAF_ASSIGN(survey, SurveyBy(survey.layout, source, table, most_rows));
      if (names.empty()) break;
      SHEAF_ASSIGN(Layout better, DecideLayout(names, survey.tallies, wishes, stored));
      is_settled = better == std::exchange(survey.layout, better);
    }
    if (names.empty()) continue;
    if (has_header || most_rows == kAllRows) SHEAF_TRY(CheckWishedColumns(names, wishes));
    SHEAF_TRY(CheckFitsTable(survey.layout, table, stored));
  }
  // With no column there is no key to check, so a row without values has passed as good.
  if (names.empty() && (survey.bad_rows == 0 || survey.good_rows > 0)) {
    return Invalid(R"(has no rows{}; each line should be an object like {{"id": 1}})",
                   survey.good_rows > 0 ? " with a value" : "");
  }
  SHEAF_TRY(CheckNothingIsAmbiguous(survey.layout, survey.tallies, wishes));
  return survey;
}

Result<std::vector<std::string>> NamesOnLines(const Source& source, const Layout& layout,
                                              PathView table, std::vector<std::int64_t> lines) {
  SHEAF_ASSIGN(const auto converter, Converter::Create(layout, table, source.nulls));
  std::vector<std::string> names;
  ProgressBar progress("Checking");
  SHEAF_TRY(ForEachRow(source, progress, [&](const Row& row) -> Result<bool> {
    if (std::ranges::binary_search(lines, row.line)) {
      SHEAF_TRY(converter->Convert(row, nullptr));
      names.emplace_back(converter->name());
    }
    return names.size() < lines.size();
  }));
  return names;
}

Status WriteRows(const Source& source, const Layout& layout, const client::Endpoint& endpoint,
                 PathView table) {
  SHEAF_ASSIGN(const auto converter, Converter::Create(layout, table, source.nulls));
  Uploader uploader(endpoint, table, layout);
  ProgressBar progress("Writing");
  SHEAF_TRY(ForEachRow(source, progress, [&](const Row& row) -> Result<bool> {
    if (const Status converted = converter->Convert(row, nullptr)) {
      SHEAF_TRY(uploader.Add(*converter));
    } else {
      progress.Erase();
      Remark("skipped " + converted.error().detail);
    }
    return true;
  }));
  return uploader.Finish();
}

}  // namespace sheaf::cli

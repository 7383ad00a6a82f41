#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "table/read/reader.h"
#include "table/write/row_writer.h"
#include "tests/store/fixture.h"
#include "tests/support/results.h"

namespace sheaf::table {

using store::Spelling;

using Cells = std::vector<Cell>;
using Names = std::vector<std::string>;

inline Value Text(std::string_view text) { return Value::String(text); }

inline Names Sorted(Names names) {
  std::ranges::sort(names);
  return names;
}

// A row, as "partition/name".
inline std::string NameOf(PathView table, PathView directory, const ItemView& item) {
  const std::string path = fmt::format("{}/{}", directory.text(), item.name);
  return path.substr(table.text().size() + 1);
}

// Has a table on a temporary store.
class TableTest : public store::StoreTest {
 protected:
  std::vector<RowOutcome> Write(const WriteSpec& spec, const std::vector<Cells>& rows) {
    RowWriter writer = Must(RowWriter::Create(table, spec));
    for (const Cells& row : rows) Must(writer.Add(row));
    const auto outcomes = Must(writer.Flush(session()));
    return {outcomes.begin(), outcomes.end()};
  }

  // Reads one page, and adds its rows to `names`.
  ReadOutcome ReadPage(const Plan& plan, const ReadOptions& options, Names& names) {
    std::mutex mutex;
    return Must(Read(session(), plan, options, [&](const Row& row) -> Result<bool> {
      const std::scoped_lock lock(mutex);
      names.push_back(NameOf(table, row.directory, row.item));
      return true;
    }));
  }

  // The rows of every page, sorted.
  Names ReadAll(const Plan& plan, ReadOptions options = {}) {
    Names names;
    std::string marker;
    rows_read = 0;
    do {
      const std::size_t before = names.size();
      options.marker = marker;
      const ReadOutcome page = ReadPage(plan, options, names);
      marker = page.next_marker;
      rows_read += page.rows_read;
      if (!marker.empty()) {
        EXPECT_EQ(names.size() - before, options.limit);
      } else if (options.limit != 0) {
        EXPECT_LE(names.size() - before, options.limit);
      }
    } while (!marker.empty());
    return Sorted(names);
  }

  Names ReadAll() { return ReadAll(Must(MakePlan(session(), {.table = table}))); }

  Path table = Must(Path::Parse("bigdata/t"));
  std::uint64_t rows_read = 0;  // By the last ReadAll.
};

}  // namespace sheaf::table

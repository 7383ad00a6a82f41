// The input is a file for `sheaf import`, after one character that chooses the flags.
#include <sys/mman.h>

#include <fstream>

#include "import/converter.h"
#include "import/importer.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

struct Flags {
  bool is_json = false;
  std::string encoding;
  importing::CsvOptions csv;
  importing::LayoutSpec spec;
};

// The characters '0' to '5' stand for these.
const Flags kFlags[] = {
    {.spec = {.key = "id"}},
    {.is_json = true, .spec = {.key = "id"}},
    {.csv = {.allows_short_rows = true, .known_column = "id"},
     .spec = {.key = "id",
              .sorting_key = "at",
              .partition_by = {"n"},
              .decimal_mark = ',',
              .date_order = importing::DateOrder::kMonthFirst}},
    {.encoding = "windows-1252",
     .csv = {.separator = '|', .has_quotes = false, .header = {"id", "at", "n"}},
     .spec = {.key = "id",
              .types = {{"at", importing::ColumnType::kDate},
                        {"n", importing::ColumnType::kDouble}}}},
    {.csv = {.separator = '\t', .is_copy_text = true, .has_quotes = false}, .spec = {.key = "id"}},
    {.csv = {.trims_blanks = false, .strips_guards = false, .quotes_mark_text = true},
     .spec = {.key = "id", .rounded = {"n"}}},
};

std::string FileHolding(std::string_view bytes) {
  static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
  std::ofstream(path) << bytes;
  return path;
}

// The second reading, which writes, must meet no surprise.
void RequireServerTakesRows(const importing::Source& source, const importing::FileProfile& profile,
                            PathView table) {
  const table::Schema schema = profile.layout.ToSchema();
  table::RowWriter server =
      Must(table::RowWriter::Create(table, {.columns = schema.fields,
                                            .key = schema.key,
                                            .sorting_key = schema.sorting_key,
                                            .partition_by = profile.layout.PartitionNames()}));
  const auto converter = Must(importing::Converter::Create(profile.layout, table, source.nulls));
  Must(source.rows.Rewind());
  std::int64_t good_rows = 0;
  while (const importing::Row* const row = Must(source.rows.Next())) {
    if (!Accepted(converter->Convert(*row, nullptr))) continue;
    Must(server.Add(converter->values()));
    ++good_rows;
  }
  Require(good_rows == profile.good_rows, "both readings accept the same rows");
}

void RunImport(std::string_view input) {
  const Flags& flags = Choose(input, kFlags);
  Result<importing::LineReader> lines =
      importing::LineReader::Open(FileHolding(input), flags.encoding);
  if (!Accepted(lines)) return;
  Result<importing::CsvFile> file =
      flags.is_json ? importing::CsvFile{.rows = Must(importing::OpenJson(*lines)), .separator = 0}
                    : importing::OpenCsv(*lines, flags.csv);
  if (!Accepted(file)) return;
  importing::LayoutSpec spec = flags.spec;
  spec.separator = file->separator;
  spec.quotes_all_text = file->quotes_all_text;
  const importing::Source source{*lines, *file->rows, {"?"}};
  const Path table = Must(Path::Parse("bigdata/t"));
  const Result<importing::FileProfile> profile = importing::ProfileRows(source, spec, table, {});
  if (Accepted(profile) && profile->good_rows > 0) RequireServerTakesRows(source, *profile, table);
}

const Target kImports("imports", RunImport);

}  // namespace
}  // namespace sheaf::fuzz

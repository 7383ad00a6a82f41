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
  cli::CsvOptions csv;
  cli::Wishes wishes;
};

// The characters '0' to '5' stand for these.
const Flags kFlags[] = {
    {.wishes = {.key = "id"}},
    {.is_json = true, .wishes = {.key = "id"}},
    {.csv = {.allows_short_rows = true, .known_column = "id"},
     .wishes = {.key = "id",
                .sorting_key = "at",
                .partition_by = {"n"},
                .decimal_mark = ',',
                .date_order = cli::DateOrder::kMonthFirst}},
    {.encoding = "windows-1252",
     .csv = {.separator = '|', .has_quotes = false, .header = {"id", "at", "n"}},
     .wishes = {.key = "id",
                .types = {{"at", cli::ColumnType::kDate}, {"n", cli::ColumnType::kDouble}}}},
    {.csv = {.separator = '\t', .is_copy_text = true, .has_quotes = false},
     .wishes = {.key = "id"}},
    {.csv = {.trims_blanks = false, .strips_guards = false, .quotes_mark_text = true},
     .wishes = {.key = "id", .rounded = {"n"}}},
};

std::string FileHolding(std::string_view bytes) {
  static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
  std::ofstream(path) << bytes;
  return path;
}

// The second reading, which writes, must meet no surprise.
void RequireServerTakesRows(const cli::Source& source, const cli::Survey& survey, PathView table) {
  const table::Schema schema = survey.layout.ToSchema();
  table::RowWriter server =
      Must(table::RowWriter::Create(table, {.columns = schema.fields,
                                            .key = schema.key,
                                            .sorting_key = schema.sorting_key,
                                            .partition_by = survey.layout.PartitionNames()}));
  const auto converter = Must(cli::Converter::Create(survey.layout, table, source.nulls));
  Must(source.rows.Rewind());
  std::int64_t good_rows = 0;
  while (const cli::Row* const row = Must(source.rows.Next())) {
    if (!Accepted(converter->Convert(*row, nullptr))) continue;
    Must(server.Add(converter->values()));
    ++good_rows;
  }
  Require(good_rows == survey.good_rows, "both readings accept the same rows");
}

void RunImport(std::string_view input) {
  const Flags& flags = Choose(input, kFlags);
  Result<cli::LineReader> lines = cli::LineReader::Open(FileHolding(input), flags.encoding);
  if (!Accepted(lines)) return;
  Result<cli::CsvFile> file =
      flags.is_json ? cli::CsvFile{.rows = Must(cli::OpenJson(*lines)), .separator = 0}
                    : cli::OpenCsv(*lines, flags.csv);
  if (!Accepted(file)) return;
  cli::Wishes wishes = flags.wishes;
  wishes.separator = file->separator;
  wishes.quotes_all_text = file->quotes_all_text;
  const cli::Source source{*lines, *file->rows, {"?"}};
  const Path table = Must(Path::Parse("bigdata/t"));
  const Result<cli::Survey> survey = cli::SurveyRows(source, wishes, table, {});
  if (Accepted(survey) && survey->good_rows > 0) RequireServerTakesRows(source, *survey, table);
}

const Target kImports("imports", RunImport);

}  // namespace
}  // namespace sheaf::fuzz

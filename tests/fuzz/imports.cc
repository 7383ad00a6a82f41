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
  std::optional<importing::JsonFormat> json_format;
  std::string encoding;
  importing::CsvOptions csv;
  importing::LayoutSpec spec;
};

// The characters '0' to '9' stand for these.
const Flags kFlags[] = {
    {.spec = {.key = "id", .is_declared = true}},
    {.is_json = true, .spec = {.key = "id", .is_declared = true}},
    {.csv = {.allows_short_rows = true, .known_column = "id"},
     .spec = {.key = "id",
              .sorting_key = "at",
              .partition_by = {"n"},
              .decimal_mark = ',',
              .date_order = importing::DateOrder::kMonthFirst}},
    {.encoding = "windows-1252",
     .csv = {.separator = '|', .has_quotes = false, .header = {"id", "at", "n"}},
     .spec = {.key = "id", .types = {{"at", FieldType::kDate}, {"n", FieldType::kDouble}}}},
    {.csv = {.separator = '\t', .is_copy_text = true, .has_quotes = false}, .spec = {.key = "id"}},
    {.csv = {.trims_blanks = false, .strips_guards = false, .quotes_mark_text = true},
     .spec = {.key = "id", .rounded = {"n"}, .has_v3io_types = true}},
    {.spec = {.key = "id",
              .types = {{"id", FieldType::kBinary},
                        {"n", FieldType::kDecimal},
                        {"e", FieldType::kFloatArray},
                        {"l", FieldType::kLongArray},
                        {"j", FieldType::kJson}},
              .is_declared = true}},
    {.is_json = true,
     .json_format = importing::JsonFormat::kDynamoDb,
     .spec = {.key = "id", .sorting_key = "at", .partition_by = {"n"}, .is_declared = true}},
    // A typed export gives the keys, or the column __name does.
    {.is_json = true, .spec = {.is_declared = true}},
    {.is_json = true, .spec = {.key = "id", .has_v3io_types = true}},
};

std::string FileHolding(std::string_view bytes) {
  static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
  std::ofstream(path) << bytes;
  return path;
}

// The second reading, which writes, must meet no surprise.
void RequireServerTakesRows(const importing::Source& source, const importing::FileProfile& profile,
                            PathView table) {
  table::RowWriter server =
      Must(table::RowWriter::Create(table, Must(profile.layout.ToWriteSpec())));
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

Result<std::unique_ptr<importing::RowReader>> OpenRows(const Flags& flags,
                                                       importing::LineReader& lines,
                                                       importing::LayoutSpec& spec) {
  if (flags.is_json) {
    SHEAF_ASSIGN(importing::JsonFile json, importing::OpenJson(lines, flags.json_format));
    return spec.Adopt(std::move(json));
  }
  SHEAF_ASSIGN(importing::CsvFile csv, importing::OpenCsv(lines, flags.csv));
  return spec.Adopt(std::move(csv));
}

void RunImport(std::string_view input) {
  const Flags& flags = Choose(input, kFlags);
  Result<importing::LineReader> lines =
      importing::LineReader::Open(FileHolding(input), flags.encoding);
  if (!Accepted(lines)) return;
  importing::LayoutSpec spec = flags.spec;
  const Result<std::unique_ptr<importing::RowReader>> rows = OpenRows(flags, *lines, spec);
  if (!Accepted(rows)) return;
  const importing::Source source{*lines, **rows, {"?"}};
  const Path table = Must(Path::Parse("bigdata/t"));
  const Result<importing::FileProfile> profile =
      importing::ProfileRows(source, spec, table, {}, /*spools=*/true);
  if (!Accepted(profile) || profile->good_rows == 0 || profile->layout.is_by_name()) return;
  RequireServerTakesRows(source, *profile, table);
}

const Target kImports("imports", RunImport);

}  // namespace
}  // namespace sheaf::fuzz

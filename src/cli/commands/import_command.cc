#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/parquet_import.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "import/column_types.h"
#include "import/destination.h"
#include "import/importer.h"
#include "import/report.h"
#include "import/table_checks.h"
#include "model/names.h"
#include "terminal/suggest.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

struct ImportOptions {
  std::string file;
  std::string table;
  std::string key;
  std::string sorting_key;
  std::vector<std::string> partition;
  std::vector<std::string> types;
  std::vector<std::string> renames;
  std::vector<std::string> nulls;
  std::vector<std::string> rounded;
  bool v3io_names = false;
  bool skip_bad_rows = false;
  bool keep_last = false;
  bool dry_run = false;
  std::string format;
  std::string encoding;
  std::string separator;
  std::string header;
  bool no_quotes = false;
  bool quoted_text = false;
  bool short_rows = false;
  std::string blanks;
  std::string guards;
  std::string decimal;
  std::string date_order;

  bool operator==(const ImportOptions&) const = default;
};

// A column's name may hold '=' itself, so the last one counts.
Result<std::pair<std::string, std::string>> SplitPair(std::string_view flag, std::string_view text,
                                                      std::string_view example) {
  const std::size_t at = text.rfind('=');
  if (at == std::string_view::npos || !IsUtf8(text)) {
    return Invalid("{} takes a pair like {}, not {}", flag, example, Quote(text));
  }
  return std::pair(std::string(Trim(text.substr(0, at))), std::string(Trim(text.substr(at + 1))));
}

// True for the first word, false for the second, and nothing if the flag was not passed.
Result<std::optional<bool>> Choice(std::string_view flag, std::string_view word,
                                   std::string_view first, std::string_view second) {
  if (word.empty()) return std::nullopt;
  if (word == first || word == second) return word == first;
  return Invalid("{} is {} or {}, not {}", flag, first, second, Quote(word));
}

Result<std::pair<std::string, FieldType>> ParseType(std::string_view text, bool has_v3io_types) {
  SHEAF_ASSIGN(const auto pair, SplitPair("--type", text, "zip=string"));
  SHEAF_ASSIGN(const FieldType type, ParseColumnType(pair.first, pair.second));
  if (has_v3io_types && !importing::IsV3ioType(type)) {
    return Invalid("V3IO has no type {}; leave out --v3io-names or --type {}", NameOf(type),
                   terminal::ShellWord(text));
  }
  return std::pair(pair.first, type);
}

// Options that no flag sets are taken from the existing table.
Result<importing::LayoutSpec> LayoutSpecOf(const ImportOptions& options,
                                           const importing::Destination& destination) {
  const importing::StoredTable& table = destination.stored;
  importing::LayoutSpec spec{
      .key = options.key,
      .sorting_key = options.sorting_key,
      .partition_by = NamedColumns(terminal::Joined(options.partition, ",")),
      .rounded = NamedColumns(terminal::Joined(options.rounded, ",")),
      .has_v3io_types = options.v3io_names,
      .is_declared = destination.is_new ? !options.v3io_names : destination.is_declared};
  if (table.schema && spec.key.empty()) spec.key = table.schema->key;
  if (table.schema && spec.sorting_key.empty()) spec.sorting_key = table.schema->sorting_key;
  if (spec.partition_by.empty()) spec.partition_by = table.partition_by;
  for (const std::string& text : NamedColumns(terminal::Joined(options.types, ","))) {
    SHEAF_ASSIGN(spec.types.emplace_back(), ParseType(text, options.v3io_names));
  }
  for (const std::string& text : options.renames) {
    SHEAF_ASSIGN(spec.renames.emplace_back(), SplitPair("--rename", text, "Amount=price"));
  }
  if (options.decimal == "point" || options.decimal == ".") spec.decimal_mark = '.';
  if (options.decimal == "comma" || options.decimal == ",") spec.decimal_mark = ',';
  if (!options.decimal.empty() && !spec.decimal_mark) {
    return Invalid("--decimal is point or comma, not {}", Quote(options.decimal));
  }
  SHEAF_ASSIGN(const auto day_first, Choice("--date-order", options.date_order, "dmy", "mdy"));
  if (day_first)
    spec.date_order =
        *day_first ? importing::DateOrder::kDayFirst : importing::DateOrder::kMonthFirst;
  return spec;
}

Result<importing::CsvOptions> CsvOptionsOf(const ImportOptions& options,
                                           const importing::LayoutSpec& spec) {
  const bool is_copy_text = options.format == "postgres";
  importing::CsvOptions csv{.has_quotes = !options.no_quotes && !is_copy_text,
                            .quotes_mark_text = options.quoted_text,
                            .allows_short_rows = options.short_rows,
                            .known_column = spec.key};
  if (!options.format.empty()) csv.is_copy_text = is_copy_text;
  SHEAF_ASSIGN(csv.trims_blanks, Choice("--blanks", options.blanks, "trim", "keep"));
  SHEAF_ASSIGN(csv.strips_guards, Choice("--guards", options.guards, "strip", "keep"));
  for (const auto& [from, to] : spec.renames) {
    if (terminal::NormalizedName(to) == terminal::NormalizedName(spec.key)) csv.known_column = from;
  }
  if (!IsUtf8(options.header)) return Invalid("--header is not UTF-8 text");
  for (std::string_view names = options.header; !names.empty();) {
    csv.header.emplace_back(Trim(TakeUntil(names, ',')));
  }
  const std::string& separator = options.separator;
  if (separator == "tab" || separator == "\\t" ||
      (separator.empty() && (options.format == "tsv" || is_copy_text))) {
    csv.separator = '\t';
  } else if (separator.size() == 1 && importing::CanSeparate(separator[0])) {
    csv.separator = separator[0];
  } else if (!separator.empty()) {
    return Invalid("--separator is one character, such as ';', or the word tab, not {}",
                   Quote(separator));
  }
  if (is_copy_text && csv.separator != '\t') {
    return Invalid(
        "--format postgres has tabs between its cells; for others, COPY with FORMAT csv");
  }
  return csv;
}

// By --format, or else the file's extension and its first characters.
Result<bool> IsJson(const ImportOptions& options, const importing::LineReader& lines) {
  if (!options.format.empty()) {
    return options.format == "jsonl" || options.format == "typed" || options.format == "dynamodb";
  }
  const std::filesystem::path file = options.file;
  const std::string extension = terminal::NormalizedName(
      (file.extension() == ".gz" ? file.stem() : file).extension().string());
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return true;
  SHEAF_ASSIGN(const std::string start, lines.Start());
  if (start.empty()) return false;
  const std::string_view rest = Trim(std::string_view(start).substr(1));
  if (start[0] == '[') return rest.starts_with('{') || rest.starts_with('[') || rest == "]";
  return start[0] == '{' && (rest.starts_with('"') || (extension != ".csv" && extension != ".tsv"));
}

Result<std::unique_ptr<importing::RowReader>> OpenRows(const ImportOptions& options,
                                                       const importing::CsvOptions& csv,
                                                       importing::LineReader& lines,
                                                       importing::LayoutSpec& spec) {
  SHEAF_ASSIGN(const bool is_json, IsJson(options, lines));
  if (is_json) {
    if (csv.separator || !csv.header.empty() || options.no_quotes || options.short_rows ||
        csv.trims_blanks || csv.strips_guards) {
      return Invalid(
          "is JSON, and --separator, --header, --no-quotes, --short-rows, --blanks and --guards "
          "are for CSV; leave them out, or pass --format csv");
    }
    std::optional<importing::JsonFormat> format;
    if (!options.format.empty()) {
      format = options.format == "dynamodb" ? importing::JsonFormat::kDynamoDb
                                            : importing::JsonFormat::kPlain;
    }
    SHEAF_ASSIGN(importing::JsonFile file, importing::OpenJson(lines, format));
    return spec.Adopt(std::move(file));
  }
  SHEAF_ASSIGN(importing::CsvFile file, importing::OpenCsv(lines, csv));
  if (file.title_rows > 0) {
    terminal::PrintNotice(
        fmt::format("the header is on line {}; what stands above it is ignored", file.header_line));
  }
  return spec.Adopt(std::move(file));
}

Status RefuseBadRows(const importing::FileProfile& profile) {
  const auto unlisted = profile.bad_rows - std::ssize(profile.row_errors);
  return Invalid(
      "has {}{}, so nothing was written. {}", terminal::Counted(profile.bad_rows, "bad row"),
      unlisted > 0 ? fmt::format(" (the first {} are above)", profile.row_errors.size()) : "",
      profile.good_rows == 0 ? "It has no good ones"
                             : fmt::format("To import the other {}, pass --skip-bad-rows",
                                           terminal::Counted(profile.good_rows, "row")));
}

Status RefuseRepeats(const importing::FileProfile& profile) {
  const importing::Layout& layout = profile.layout;
  std::string columns = Quote(layout.columns[layout.key].name);
  if (layout.sorting_key) columns += " and " + Quote(layout.columns[*layout.sorting_key].name);
  std::string as_text;
  for (const std::size_t key : {layout.key, layout.sorting_key.value_or(layout.key)}) {
    if (const importing::Column& column = layout.columns[key];
        !column.holds_numbers() || column.type == FieldType::kLong) {
      continue;
    }
    as_text = fmt::format(". Numbers count by value; to tell them apart as they are spelt, {}",
                          HowToKeepText(layout, key));
  }
  return Invalid(
      "has {} with a repeated key in {}, so nothing was written. To keep them all, choose a --key "
      "and a --sorting-key that together are unique. To keep the last of each, pass --keep-last{}",
      terminal::Counted(profile.duplicates.count, "row"), columns, as_text);
}

// The server would refuse the second of two such rows, in the middle of the import.
Status CheckNamesAreDistinct(const importing::Source& source, const importing::FileProfile& profile,
                             PathView table, bool is_new) {
  if (profile.duplicates.count == 0 || profile.layout.is_declared) return {};
  SHEAF_ASSIGN(const std::int64_t repeats,
               importing::CountRepeatedValues(source, profile.layout, table));
  if (repeats == profile.duplicates.count) return {};
  return Invalid(
      "has rows with different keys that a named table gives one name, so nothing was written. To "
      "keep them apart in a declared table, {}",
      is_new ? "leave out --v3io-names" : "import into a new table without --v3io-names");
}

Status Load(const importing::Source& source, const importing::FileProfile& profile,
            const ImportOptions& options, client::Client& client, PathView table, bool is_new) {
  const bool refuses = profile.bad_rows > 0 && (!options.skip_bad_rows || profile.good_rows == 0);
  if (refuses || options.dry_run) std::ranges::for_each(profile.row_errors, terminal::PrintNotice);
  if (refuses) return RefuseBadRows(profile);

  std::vector<std::int64_t> lines;
  lines.reserve(profile.duplicates.examples.size());
  for (const importing::Duplicates::Example& example : profile.duplicates.examples)
    lines.push_back(example.line);
  SHEAF_ASSIGN(const auto repeated_names,
               importing::NamesOnLines(source, profile.layout, table, lines));
  importing::ReportDuplicates(profile.duplicates, repeated_names);
  SHEAF_TRY(CheckNamesAreDistinct(source, profile, table, is_new));
  if (profile.duplicates.count > 0 && !options.keep_last) return RefuseRepeats(profile);
  importing::ReportProfile(profile);

  if (source.lines.file().HasChanged()) {
    return Invalid("changed while it was read, so nothing was written; wait until it is complete");
  }
  if (options.dry_run) return {};
  if (is_new && profile.layout.is_declared && profile.good_rows > 0) {
    SHEAF_TRY(importing::CreateTable(client, table, profile.layout));
  }
  const Status written = importing::WriteRows(source, profile, client.endpoint(), table);
  if (written) return {};
  return Fail(written.error().code,
              "may be partly imported: {}. Importing it again is safe, as a row replaces its item",
              written.error().detail);
}

// An error's detail goes after the file's name.
Result<importing::FileProfile> ImportFile(const ImportOptions& options,
                                          const importing::CsvOptions& csv,
                                          importing::LayoutSpec spec, client::Client& client,
                                          PathView table,
                                          const importing::Destination& destination) {
  const importing::StoredTable& stored = destination.stored;
  SHEAF_ASSIGN(importing::LineReader lines,
               importing::LineReader::Open(options.file, options.encoding));
  SHEAF_ASSIGN(const std::unique_ptr<importing::RowReader> rows,
               OpenRows(options, csv, lines, spec));
  const importing::Source source{lines, *rows, options.nulls};
  SHEAF_ASSIGN(
      importing::FileProfile profile,
      importing::ProfileRows(source, spec, table, destination, /*spools=*/!options.dry_run));
  if (stored.schema)
    SHEAF_TRY(importing::CheckMayWiden(client, table, *stored.schema, profile.layout));
  SHEAF_TRY(Load(source, profile, options, client, table, destination.is_new));
  return profile;
}

Failure ReferToPython(const ImportOptions& options, PathView table) {
  const ImportOptions passed_on{.file = options.file,
                                .table = options.table,
                                .key = options.key,
                                .sorting_key = options.sorting_key,
                                .partition = options.partition,
                                .renames = options.renames,
                                .keep_last = options.keep_last};
  if (options != passed_on) {
    return Invalid(
        "is Parquet; pass no flags but --key, --sorting-key, --partition, --rename and "
        "--keep-last");
  }
  std::vector<ImportFlag> flags{{"--key", options.key},
                                {"--sorting-key", options.sorting_key},
                                {"--partition", terminal::Joined(options.partition, ",")}};
  for (const std::string& pair : options.renames) flags.emplace_back("--rename", pair);
  std::erase_if(flags, [](const ImportFlag& flag) { return flag.second.empty(); });
  if (options.keep_last) flags.emplace_back("--keep-last", "");
  return ParquetImportCommand(options.file, table, flags);
}

Status Import(client::Client& client, const ImportOptions& options) {
  constexpr std::string_view kFormats[] = {"",      "csv",      "tsv",     "jsonl",
                                           "typed", "dynamodb", "postgres"};
  if (std::ranges::count(kFormats, options.format) == 0) {
    return Invalid("--format is csv, tsv, jsonl, typed, dynamodb or postgres, not {}",
                   Quote(options.format));
  }
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.table));
  const PathView table = path;
  if (table.is_container()) {
    return Invalid("{} names no table; write CONTAINER/TABLE, like bigdata/trips",
                   Quote(options.table));
  }
  // Rows imported into a partition would belong to the parent table whatever their values, and its
  // queries would prune them by mistake.
  if (IsPartitionName(table.name()) && !table.parent().is_container()) {
    return Invalid("{} names a partition; import into its table, with --partition for the columns",
                   Quote(options.table));
  }
  if (IsParquet(options.file)) return Within(options.file, ReferToPython(options, table).value());
  SHEAF_ASSIGN(const importing::Destination destination, importing::FindDestination(client, table));
  const importing::StoredTable& stored = destination.stored;
  if (destination.is_declared && options.v3io_names) {
    return Invalid(
        "{} is a declared table, and stays one; leave out --v3io-names, or import into a new table",
        table.text());
  }
  SHEAF_ASSIGN(importing::LayoutSpec spec, LayoutSpecOf(options, destination));
  SHEAF_ASSIGN(const importing::CsvOptions csv, CsvOptionsOf(options, spec));
  const bool is_named = !destination.is_new && !destination.is_declared;
  if (is_named && stored.partition_by.empty() && !spec.partition_by.empty()) {
    SHEAF_TRY(importing::CheckMayPartition(client, table));
  }
  if (is_named && stored.schema) {
    SHEAF_ASSIGN(spec.text_columns, importing::FindTextColumns(client, table, *stored.schema));
  }

  const Result<importing::FileProfile> profile =
      ImportFile(options, csv, spec, client, table, destination);
  if (!profile)
    return Within(options.file == "-" ? "standard input" : options.file, profile.error());
  std::string summary = fmt::format("{} {} into {}", options.dry_run ? "Would import" : "Imported",
                                    terminal::Counted(profile->good_rows, "row"), table.text());
  if (const std::int64_t duplicates = profile->duplicates.count; duplicates > 0) {
    summary += fmt::format(", with {}",
                           terminal::Counted(profile->good_rows - duplicates, "distinct key"));
  }
  if (profile->bad_rows > 0)
    summary += ", skipping " + terminal::Counted(profile->bad_rows, "bad row");
  summary = terminal::EscapeControls(summary) + ".\n";
  if (profile->good_rows > 0)
    summary += terminal::EscapeControls(importing::DescribeLayout(profile->layout)) + "\n";
  return Print(summary);
}

}  // namespace

Command ImportCommand() {
  auto options = std::make_shared<ImportOptions>();
  return {
      .name = "import",
      .summary = "Load CSV, TSV, JSON Lines or a DynamoDB export into a table",
      .details =
          "Every row is checked first: if one is bad, or a value would change, nothing is "
          "written.\n"
          "A row replaces the item with its key. A new table is a declared one; one that exists\n"
          "keeps its kind, and supplies the keys, partitions and types.",
      .examples =
          {"sheaf import accounts.csv bigdata/accounts --key owner --sorting-key account",
           "sheaf import trips.csv bigdata/trips --key id --partition year --type zip=string",
           "gunzip -c events.jsonl.gz | sheaf import - bigdata/events --key id"},
      .arguments =
          {{"FILE", &options->file, "The file, or - for standard input"},
           {"TABLE", &options->table, "CONTAINER/TABLE, created if it is missing"},
           {"--key COLUMN", &options->key, "The sharding key; rows that share it form a row group"},
           {"--sorting-key COLUMN", &options->sorting_key, "What tells a group's rows apart"},
           {"--partition A,B", &options->partition, "Columns to partition by, outermost first"},
           {"--type COLUMN=TYPE", &options->types,
            "Such as string, long, decimal, date, binary, float[] or json"},
           {"--v3io-names", &options->v3io_names, "Make a named table, with V3IO's types only"},
           {"--rename OLD=NEW", &options->renames, "Rename a column; other flags use the new name"},
           {"--null TEXT", &options->nulls, "Cells with this text are empty, in any column"},
           {"--round A,B", &options->rounded,
            "Columns whose numbers may become the nearest double"},
           {"--keep-last", &options->keep_last, "Of the rows that share a key, import the last"},
           {"--skip-bad-rows", &options->skip_bad_rows, "Import the good rows and list the others"},
           {"--dry-run", &options->dry_run, "Check and report, but write nothing"},
           {"--format FORMAT", &options->format,
            "csv, tsv, jsonl, dynamodb, or postgres for COPY's text"},
           {"--encoding NAME", &options->encoding, "If not UTF-8: windows-1252, shift_jis, ..."},
           {"--separator CHARACTER", &options->separator, "If not a comma, tab, semicolon or bar"},
           {"--header A,B", &options->header, "The column names, for a file without a header"},
           {"--no-quotes", &options->no_quotes, "A quote is a character like any other"},
           {"--quoted-text", &options->quoted_text, "A cell in quotes is text, even if all are"},
           {"--blanks WHAT", &options->blanks, "keep or trim the blanks around a cell"},
           {"--guards WHAT", &options->guards, "keep or strip the apostrophe of '=1+1"},
           {"--short-rows", &options->short_rows, "A row may leave out its last cells"},
           {"--decimal MARK", &options->decimal, "point or comma, to settle 1,234"},
           {"--date-order ORDER", &options->date_order, "dmy or mdy, to settle 01/02/2024"}},
      .run = WithClient(Import, options)};
}

}  // namespace sheaf::cli

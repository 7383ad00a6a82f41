#include "import/csv_splitter.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"

namespace sheaf::importing {
namespace {

constexpr char kNeverInUtf8 = '\xFF';

int NothingIsBlank(unsigned char /*byte*/) { return 0; }

}  // namespace

CsvSplitter::CsvSplitter(LineReader& lines, char separator, bool has_quotes, bool trims_blanks)
    : lines_(lines),
      separator_(separator),
      quote_(has_quotes ? '"' : kNeverInUtf8),
      trims_blanks_(trims_blanks) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, separator);
  csv_set_quote(&parser_, quote_);
  csv_set_blk_size(&parser_, 64 * limits::kKiB);
}

CsvSplitter::~CsvSplitter() { csv_free(&parser_); }

Result<bool> CsvSplitter::Next() {
  fields_.clear();
  fault_.clear();
  bytes_.clear();
  record_ended_ = false;
  std::size_t record_bytes = 0;
  while (!record_ended_) {
    const bool continues = field_is_quoted_;
    SHEAF_ASSIGN(std::string_view line, lines_.Next());
    if (!continues) line_ = lines_.line_number();
    record_bytes = line.size() + (continues ? record_bytes : 0);
    if (continues && (line.empty() || record_bytes > limits::kImportRowBytes)) {
      return Invalid(
          "line {}, column {}: a quote opens here and is not closed{}. Close it, or pass "
          "--no-quotes if quotes are ordinary text in this file",
          line_, fields_.size() + 1,
          line.empty() ? "" : fmt::format(" within a row's {} bytes", limits::kImportRowBytes));
    }
    if (line.empty()) return false;
    // Concatenated files have a byte order mark at the start of each.
    if (!continues && line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
    last_line_ = line;
    if (!Feed(line) || (!line.ends_with('\n') && !line.ends_with('\r') && !Feed("\n"))) {
      const bool has_escapes = line.find(R"(\")") != std::string_view::npos;
      fault_ = fmt::format(
          "column {} goes on after its closing quote{}; {}", fields_.size() + 1,
          continues ? fmt::format(" on line {}", lines_.line_number()) : "",
          has_escapes
              ? R"(write a quote inside a cell as "" and not as \", in R with qmethod = "double")"
              : "double the quotes inside a quoted cell, or pass --no-quotes if they are ordinary "
                "text, or --format postgres if PostgreSQL's COPY wrote the file as text");
      csv_set_opts(&parser_, 0);
      csv_fini(&parser_, nullptr, nullptr, nullptr);
      field_is_quoted_ = false;
      break;
    }
  }
  return true;
}

// Pauses after each quote, to learn whether it opened a field. Only such a field is parsed
// strictly: the quote in `5" nail` is text, but text after a closing quote would swallow the rows
// that follow. Blanks may follow that quote in any file, so the end of the field is a pause too.
bool CsvSplitter::Feed(std::string_view line) {
  while (!line.empty()) {
    std::size_t size = std::min(line.find(quote_), line.size() - 1) + 1;
    if (field_is_quoted_) size = std::min(line.substr(0, size).find(separator_), size - 1) + 1;
    csv_set_space_func(&parser_, trims_blanks_ || field_is_quoted_ ? nullptr : NothingIsBlank);
    if (csv_parse(&parser_, line.data(), size, EndField, EndRecord, this) != size) return false;
    line.remove_prefix(size);
    field_is_quoted_ = parser_.quoted != 0;
    csv_set_opts(&parser_, field_is_quoted_ ? CSV_STRICT : 0);
  }
  return true;
}

void CsvSplitter::EndField(void* text, std::size_t size, void* splitter) {
  auto& self = *static_cast<CsvSplitter*>(splitter);
  const bool is_quoted = std::exchange(self.field_is_quoted_, false);
  if (is_quoted) csv_set_opts(&self.parser_, 0);
  self.fields_.push_back({static_cast<std::uint32_t>(self.bytes_.size()),
                          static_cast<std::uint32_t>(size), is_quoted});
  self.bytes_.append(static_cast<const char*>(text), size);
}

void CsvSplitter::EndRecord(int /*ending*/, void* splitter) {
  static_cast<CsvSplitter*>(splitter)->record_ended_ = true;
}

}  // namespace sheaf::importing

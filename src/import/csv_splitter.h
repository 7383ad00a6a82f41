#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

#include "import/line_reader.h"

namespace sheaf::importing {

// Splits lines into records and fields with libcsv, and adds what that does not tell: which line a
// record starts on, and which fields were in quotes.
class CsvSplitter {
 public:
  CsvSplitter(LineReader& lines, char separator, bool has_quotes, bool trims_blanks);
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter();

  // Moves to the next record, passing over blank lines. False at the end of the file.
  Result<bool> Next();

  std::int64_t line() const { return line_; }
  // Why the record is malformed, or nothing. The next record starts on the line after the mistake.
  const std::string& fault() const { return fault_; }
  // The record's last line with its ending, valid until the next record.
  std::string_view last_line() const { return last_line_; }
  std::size_t size() const { return fields_.size(); }
  bool is_quoted(std::size_t field) const { return fields_[field].is_quoted; }
  std::string_view text(std::size_t field) const {
    return {bytes_.data() + fields_[field].start, fields_[field].size};
  }

 private:
  struct Field {
    std::uint32_t start;
    std::uint32_t size;
    bool is_quoted;
  };

  static void EndField(void* text, std::size_t size, void* splitter);
  static void EndRecord(int ending, void* splitter);
  bool Feed(std::string_view line);

  LineReader& lines_;
  const char separator_;
  const char quote_;
  const bool trims_blanks_;
  csv_parser parser_{};
  std::int64_t line_ = 0;
  std::string_view last_line_;
  std::string fault_;
  std::vector<Field> fields_;
  std::string bytes_;
  bool field_is_quoted_ = false;
  bool record_ended_ = false;
};

}  // namespace sheaf::importing

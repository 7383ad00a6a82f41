#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/import/line_reader.h"

namespace sheaf::cli {

struct Cell {
  // What the file's syntax says about the cell's type.
  enum class Form : std::uint8_t {
    kBare,     // Nothing.
    kQuoted,   // It is text, whatever it looks like.
    kLiteral,  // It is a JSON number or boolean.
    kNested,   // It is a JSON array or object.
  };

  std::string_view text;
  std::uint32_t column = 0;
  Form form = Form::kBare;
};

struct Row {
  // Where the row starts.
  std::int64_t line = 0;
  // Those that are not empty, at most one a column.
  std::vector<Cell> cells;
  // Why the row could not be split into cells, and the remedy. Empty if it could.
  std::string fault;
};

// The rows of a file, without the empty ones.
class RowReader {
 public:
  virtual ~RowReader() = default;

  // Null at the end of the file. The row is valid until the next call.
  virtual Result<const Row*> Next() = 0;

  // Goes to the first row. Call it before the first Next too.
  virtual Status Rewind() = 0;

  // The columns met so far. An empty name stands for a column that the header leaves unnamed.
  virtual const std::vector<std::string>& names() const = 0;
};

struct CsvOptions {
  std::optional<char> separator;
  bool has_quotes = true;
  bool allows_short_rows = false;
  // The column names, for a file that has no header.
  std::vector<std::string> header;
  // A column that the header is known to name, which tells it from a title. May be empty.
  std::string known_column;
};

struct CsvFile {
  std::unique_ptr<RowReader> rows;
  char separator = ',';
  // How many rows above the header were passed over, and where the header is.
  std::int64_t title_rows = 0;
  std::int64_t header_line = 0;
};

// Any ASCII character but a quote or a line break.
bool CanSeparate(char character);

// The readers refer to `lines`.
Result<CsvFile> OpenCsv(LineReader& lines, const CsvOptions& options);
std::unique_ptr<RowReader> OpenJsonLines(LineReader& lines);

}  // namespace sheaf::cli

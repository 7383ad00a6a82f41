#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/line_reader.h"
#include "import/stored_table.h"

namespace sheaf::importing {

struct Cell {
  // What the file's syntax says about the cell's type.
  enum class Form : std::uint8_t {
    kBare,      // Nothing.
    kEnclosed,  // Nothing either: it is in quotes that a number would have too.
    kQuoted,    // It is text, whatever it looks like.
    kLiteral,   // It is a JSON number, boolean or time.
    kDecimal,   // It is a number that the file marks as an exact decimal.
    kNested,    // It is a JSON array or object.
    kNull,      // It is JSON's null.
  };

  // Why the cell may stand for another text, where no flag has said.
  enum class Ambiguity : std::uint8_t {
    kNone,
    kBlanks,       // It has blanks around it, which may be padding.
    kCopyEscape,   // It has a backslash, which may be an escape of PostgreSQL's COPY.
    kCopyQuotes,   // It was in needless quotes, which COPY would have written as part of the text.
    kEmptyQuotes,  // It is "" in a file that quotes every cell, and may stand for no value.
    kGuard,        // It was marked as text for a spreadsheet, unless the mark is part of the text.
    kCount,
  };

  std::string_view text;
  std::uint32_t column = 0;
  Form form = Form::kBare;
  Ambiguity ambiguity = Ambiguity::kNone;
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

// Where an option is left open, the cells that depend on it get an ambiguity.
struct CsvOptions {
  std::optional<char> separator;
  // Whether it is in the text format of PostgreSQL's COPY.
  std::optional<bool> is_copy_text;
  std::optional<bool> trims_blanks;
  std::optional<bool> strips_guards;
  bool has_quotes = true;
  // Quotes mark text even in a file that has them around every cell.
  bool quotes_mark_text = false;
  bool allows_short_rows = false;
  // The column names, for a file that has no header.
  std::vector<std::string> header;
  // A column that the header is known to name, which tells it from a title. May be empty.
  std::string known_column;
};

struct CsvFile {
  std::unique_ptr<RowReader> rows;
  char separator = ',';
  // Its writer puts quotes around all text, as R does.
  bool quotes_all_text = false;
  // How many rows above the header were passed over, and where the header is.
  std::int64_t title_rows = 0;
  std::int64_t header_line = 0;
};

enum class JsonFormat : std::uint8_t { kPlain, kDynamoDb };

struct JsonFile {
  std::unique_ptr<RowReader> rows;
  // The file gives the exact type of every value, and its nulls are values.
  bool states_types = false;
  // What a typed export says of its table. The schema's fields are the first of the rows' names.
  std::optional<StoredTable> table;
};

// Any ASCII character but a quote or a line break.
bool CanSeparate(char character);

// The readers refer to `lines`.
Result<CsvFile> OpenCsv(LineReader& lines, const CsvOptions& options);
// Reads JSON Lines, an array of objects, or objects that are each spread over several lines.
// Without a format, the start of the file shows whether DynamoDB wrote it.
Result<JsonFile> OpenJson(LineReader& lines, std::optional<JsonFormat> format);

}  // namespace sheaf::importing

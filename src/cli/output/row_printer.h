#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "cli/framework/command.h"
#include "model/attributes.h"
#include "model/plain_json.h"

// Rows on standard output: a JSON object a line, or an aligned table.
namespace sheaf::cli {

// The flags --json and --table. With neither, a terminal gets a table and anything else JSON.
struct FormatOptions {
  Argument JsonFlag() { return {"--json", &json, "Print JSON lines, even on a terminal"}; }
  Argument TableFlag() { return {"--table", &table, "Print a table, even into a pipe"}; }
  bool WantsTable() const;

  bool json = false;
  bool table = false;
  // How much the JSON of a RowPrinter says of types.
  Marks marks = Marks::kScalars;
};

// Prints lines of JSON. On a terminal, what could steer it is escaped.
Status PrintJsonLines(std::string_view lines);

// Prints one row. As a table it has a line for each attribute, and nothing is cut. As JSON it
// marks every type, so that `sheaf put` stores it as it was.
Status PrintRecord(const FormatOptions& format, std::span<const Attribute> record);

// Prints any number of rows in bounded memory. A long table comes in blocks, each with a header and
// aligned by itself. Long cells are cut, except in the first column.
class RowPrinter {
 public:
  // A table starts with `first_columns`, and goes on with others in the order they turn up.
  explicit RowPrinter(const FormatOptions& format, std::vector<std::string> first_columns = {});

  Status Add(std::span<const Attribute> row);
  Status Add(std::initializer_list<Attribute> row) { return Add({row.begin(), row.size()}); }
  // Adds each of a reply's `Items`.
  Status AddTypedItems(Json items);

  // Prints the rows that are still held back.
  Status Finish();

 private:
  struct Column {
    std::string title;
    std::size_t width = 0;
    bool all_numbers = true;
  };

  std::size_t ColumnOf(std::string_view name);
  void AppendLine(const std::vector<std::string>& cells);
  Status Flush();

  bool as_table_;
  Marks marks_;
  std::vector<std::string> first_columns_;
  bool has_rows_ = false;
  std::string output_;
  // The block of the table that is being gathered.
  std::vector<Column> columns_;
  std::map<std::string, std::size_t, std::less<>> column_by_name_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace sheaf::cli

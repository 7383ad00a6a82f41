#pragma once

#include <span>
#include <string>
#include <vector>

#include "table/write/row_writer.h"

namespace sheaf::table {

// A condition or an update in which {column} or ${column} stands for a row's value.
class RowTemplate {
 public:
  // `spec` must outlive the result.
  static Result<RowTemplate> Parse(std::string_view text, const WriteSpec& spec);

  bool blank() const { return text_.empty(); }
  // With `:column` placeholders, at the same positions.
  const std::string& text() const { return text_; }

  // Replaces `bindings` with those for `text` and this row.
  void Bind(std::span<const Cell> row, std::vector<Attribute>& bindings) const;

 private:
  static constexpr std::size_t kNoColumn = -1;

  struct Placeholder {
    std::string_view name;
    std::size_t column = kNoColumn;
    Value otherwise;  // For a null, or where there is no column.
  };

  Status AddColumn(std::string_view column, const WriteSpec& spec);
  void AddValue(std::string_view name, const WriteSpec& spec);

  std::string text_;
  std::vector<Placeholder> placeholders_;  // By name.
};

}  // namespace sheaf::table

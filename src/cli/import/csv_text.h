#pragma once

#include <string>
#include <string_view>

// How a string is written in a comma-separated file so that it stays a string: a spreadsheet does
// not run it, and an import does not take it for a number, a date or nothing.
namespace sheaf::cli {

// Puts an apostrophe before a formula, and quotes around what looks like another type.
void AppendCsvText(std::string& out, std::string_view text);

// A header is quoted only where it must be, since a reader ignores the quotes of a file whose
// header has them throughout.
void AppendCsvName(std::string& out, std::string_view name);

bool NeedsGuard(std::string_view text);

// Whether a cell starts with such an apostrophe.
inline bool IsGuarded(std::string_view cell) { return cell.starts_with('\'') && NeedsGuard(cell); }

}  // namespace sheaf::cli

#pragma once

#include <span>
#include <string>
#include <string_view>

// How a string is written in a comma-separated file so that it stays a string: a spreadsheet does
// not run it, and an import does not take it for a number, a date, an array or nothing.
namespace sheaf::importing {

// Puts an apostrophe before a formula, and quotes around that and what looks like another type.
// A text that equals `column` is quoted too, so that no row reads as the header again.
void AppendCsvText(std::string& out, std::string_view text, std::string_view column = {});

// For an array, an object or a string of JSON, which no spreadsheet runs.
void AppendCsvJson(std::string& out, std::string_view json);

// The names are quoted only where they must be, since needless quotes throughout a header tell of
// a writer that may put them around numbers too. But in a file that `has_guards`, the first name
// that needs none gets them, unless it is the only one. That tells an import that the apostrophes
// are no part of the text.
void AppendCsvHeader(std::string& out, std::span<const std::string> names, bool has_guards);

// Whether an export puts quotes around the text whatever it looks like.
bool NeedsQuotes(std::string_view text);

// Whether a cell would be in quotes even if it were no text: it holds the separator, or is JSON
// with quotes of its own.
bool HasForcedQuotes(std::string_view cell, char separator);

bool NeedsGuard(std::string_view text);

// Whether a cell starts with such an apostrophe.
inline bool IsGuarded(std::string_view cell) { return cell.starts_with('\'') && NeedsGuard(cell); }

}  // namespace sheaf::importing

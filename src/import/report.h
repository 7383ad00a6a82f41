#pragma once

#include <span>
#include <string>

#include "import/importer.h"

// What an import tells its user.
namespace sheaf::cli {

// On standard error: how the cells were read, where that may surprise, and what looks unwise.
void RemarkOnSurvey(const Survey& survey);

// On standard error. `names` has the item's name for each example.
void RemarkOnRepeats(const Repeats& repeats, std::span<const std::string> names);

// A line that gives the keys and each column's type.
std::string DescribeLayout(const Layout& layout);

}  // namespace sheaf::cli

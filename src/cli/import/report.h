#pragma once

#include <span>
#include <string>

#include "cli/import/importer.h"

// What an import tells its user.
namespace sheaf::cli {

// On standard error: how the cells were read, where that may surprise, and what looks unwise.
// `repeated_names` has the item's name for each example of a repeat.
void RemarkOnSurvey(const Survey& survey, std::span<const std::string> repeated_names);

// A line that gives the keys and each column's type.
std::string DescribeLayout(const Layout& layout);

}  // namespace sheaf::cli

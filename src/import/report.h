#pragma once

#include <span>
#include <string>

#include "import/importer.h"

// What an import tells its user.
namespace sheaf::importing {

// On standard error: how the cells were read, where that may surprise, and what looks unwise.
void ReportProfile(const FileProfile& profile);

// On standard error. `names` has the item's name for each example.
void ReportDuplicates(const Duplicates& duplicates, std::span<const std::string> names);

// A line that gives the keys and each column's type.
std::string DescribeLayout(const Layout& layout);

}  // namespace sheaf::importing

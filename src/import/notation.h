#pragma once

#include <vector>

#include "import/layout.h"

// Settling how a file writes its values, or refusing it where that would be a guess.
namespace sheaf::importing {

// Gives each column of `layout`, whose types are decided, its likeliest notation.
void DecideNotation(const std::vector<ColumnStats>& column_stats, const LayoutSpec& spec,
                    Layout& layout);

// Fails if a cell can be read in two ways, and neither a flag nor the file says which. The error
// names the cell and the flags that settle it. Needs the statistics of the whole file.
Status CheckNothingIsAmbiguous(const Layout& layout, const std::vector<ColumnStats>& column_stats,
                               const LayoutSpec& spec);

}  // namespace sheaf::importing

#pragma once

#include <string>

#include "import/layout.h"
#include "import/rows.h"

namespace sheaf::importing {

// Says why a cell with this reading does not fit its column, and first how to keep it as it is.
// A flag that would store something else comes after that, with what it would store.
std::string ExplainTypeMismatch(const Layout& layout, const Cell& cell, const Reading& reading);

}  // namespace sheaf::importing

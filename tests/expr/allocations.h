#pragma once

#include <cstddef>

namespace sheaf {

// How many times this thread has called operator new.
std::size_t Allocations();

}  // namespace sheaf

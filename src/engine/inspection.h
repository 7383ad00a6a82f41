#pragma once

#include <functional>
#include <string_view>

#include "engine/engine.h"

namespace sheaf::engine {

// What looks at a store without changing it. The engine checks what only it understands, and hands
// over a fixed view of the rows unless it is too damaged to have one. There, kStorage means damage,
// and any other failure that the store could not be read.
struct Inspector {
  // Says which part is damaged, and how.
  std::function<void(std::string_view part, std::string_view problem)> on_damage;
  std::function<Status(Reader&)> on_rows;
};

}  // namespace sheaf::engine

#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "engine/engine.h"

namespace sheaf::engine {

// Controls the view of an engine that keeps a snapshot only for a while.
class ViewControl {
 public:
  virtual ~ViewControl() = default;

  // From now on the view moves to a new snapshot when its own is gone, instead of failing.
  virtual void AllowMoves() = 0;
  virtual bool has_moved() const = 0;
  // Another view, of the present, which never moves.
  virtual Result<std::unique_ptr<Reader>> FreshSnapshot() = 0;
};

// What looks at a store without changing it. The engine checks what only it understands, and hands
// over a fixed view of the rows unless it is too damaged to have one. There, kStorage means damage,
// and any other failure that the store could not be read.
struct Inspector {
  // Says which part is damaged, and how.
  std::function<void(std::string_view part, std::string_view problem)> on_damage;
  // The control is null if the view lasts.
  std::function<Status(Reader&, ViewControl*)> on_rows;
};

}  // namespace sheaf::engine

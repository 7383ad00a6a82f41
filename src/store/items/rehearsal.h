#pragma once

#include <memory>
#include <span>
#include <vector>

#include "store/items/items.h"

namespace sheaf::store {

// Tells how a series of batches would end if nobody else wrote, and changes nothing. It keeps one
// snapshot, and all that the batches would write.
class Rehearsal {
 public:
  Rehearsal();
  ~Rehearsal();

  // As the function of this name, after the earlier calls.
  Result<std::vector<Status>> WriteBatch(Session& session, PathView table,
                                         std::span<const NamedWrite> writes);

 private:
  class Stage;
  std::unique_ptr<Stage> stage_;
};

}  // namespace sheaf::store

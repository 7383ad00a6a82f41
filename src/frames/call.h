#pragma once

#include "base/cancellation.h"

namespace sheaf::frames {

// What the service needs of a call on either transport.
class Call {
 public:
  virtual ~Call() = default;

  virtual const Cancellation& cancellation() const = 0;
  // Says that the caller has shown a key, and so may send and read at its own pace.
  virtual void Trust() = 0;
};

}  // namespace sheaf::frames

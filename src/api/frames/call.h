#pragma once

#include <functional>

#include "base/cancellation.h"

namespace sheaf::frames {

// What the service needs of a call on either transport.
class Call {
 public:
  virtual ~Call() = default;

  virtual const Cancellation& cancellation() const = 0;
  // Says that the caller has shown a key, and so may send and read at its own pace. It fails if the
  // call has lost its place already.
  virtual Status Trust() = 0;

  // Says that the call has begun to change a table.
  void NoteChange() { has_changed_ = true; }
  // What the client must be told of `error`. After a change, that is never a code which promises
  // that nothing was applied. Safe from any thread.
  Error Qualified(Error error) const {
    if (!has_changed_ || error.code == Code::kOutcomeUnknown) return error;
    if (error.code == Code::kUnavailable || error.code == Code::kTooLarge) {
      error.code = Code::kOutcomeUnknown;
    }
    error.detail += ". The write had begun, and any rows that it wrote stay";
    return error;
  }

 private:
  std::atomic<bool> has_changed_ = false;
};

// Hears of each call that a transport turns away before its handler runs.
using RefusalCounter = std::function<void(const Error&)>;

}  // namespace sheaf::frames

#pragma once

#include <functional>

#include "base/cancellation.h"

namespace sheaf::frames {

// What the service needs of a call on either transport.
class Call {
 public:
  virtual ~Call() = default;

  virtual const Cancellation& cancellation() const = 0;
  // Marks the caller as authenticated, which lifts the deadline on its sending and reading. It
  // fails if the call has been evicted from the pool already.
  virtual Status MarkAuthenticated() = 0;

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

// Called for each call that a transport refuses before its handler runs.
using RefusalCounter = std::function<void(const Error&)>;

}  // namespace sheaf::frames

#pragma once

#include <absl/functional/function_ref.h>

#include "base/result.h"

namespace sheaf::store {

// While one lives, its thread asks it before putting together a record that spans several rows.
// A refusal fails the operation.
class RecordAllowance {
 public:
  using Grant = absl::FunctionRef<Status(std::size_t record_bytes)>;

  explicit RecordAllowance(Grant grant) : grant_(grant) { Current() = this; }
  RecordAllowance(const RecordAllowance&) = delete;
  ~RecordAllowance() { Current() = nullptr; }

  static Status Ask(std::size_t record_bytes) {
    return Current() != nullptr ? Current()->grant_(record_bytes) : Status();
  }

 private:
  static const RecordAllowance*& Current() {
    thread_local const RecordAllowance* current = nullptr;
    return current;
  }

  const Grant grant_;
};

}  // namespace sheaf::store

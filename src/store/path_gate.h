#pragma once

#include <pthread.h>

#include <memory>

#include "base/result.h"
#include "engine/engine.h"

namespace sheaf::store {

// Keeps a path naming the same directory for as long as an operation uses it. Operations pass
// together. Dropping, removing or renaming a directory closes the gate, and so waits them out.
// A thread holds it at most once, and takes it before any group.
class PathGate {
 public:
  struct Release {
    void operator()(pthread_rwlock_t* lock) const { pthread_rwlock_unlock(lock); }
  };
  using Hold = std::unique_ptr<pthread_rwlock_t, Release>;

  Result<Hold> Pass(engine::Pace pace) {
    if (pace != engine::Pace::kImmediate) {
      pthread_rwlock_rdlock(&lock_);
    } else if (pthread_rwlock_tryrdlock(&lock_) != 0) {
      return Fail(Code::kWouldBlock);
    }
    return Hold(&lock_);
  }

  Result<Hold> Close(engine::Pace pace) {
    if (pace == engine::Pace::kImmediate) return Fail(Code::kWouldBlock);
    pthread_rwlock_wrlock(&lock_);
    return Hold(&lock_);
  }

 private:
  // With std::shared_mutex, steady traffic would keep a drop waiting for ever.
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace sheaf::store

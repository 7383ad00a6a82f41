#pragma once

#include <pthread.h>

#include "engine/gate.h"
#include "engine/watch_list.h"

namespace sheaf::engine::rocks {

class LocalGate final : public Gate {
 public:
  // Every closing fires `watches`.
  explicit LocalGate(WatchList& watches) : watches_(watches) {}

 private:
  bool TryEnter() override { return pthread_rwlock_tryrdlock(&lock_) == 0; }

  Status Enter(SessionMode mode) override {
    if (mode == SessionMode::kNonBlocking) return TryEnter() ? Status() : Fail(Code::kWouldBlock);
    pthread_rwlock_rdlock(&lock_);
    return {};
  }

  Status EnterAlone() override {
    pthread_rwlock_wrlock(&lock_);
    return {};
  }

  void Leave(bool closed) override {
    if (closed) BeginEpoch();
    pthread_rwlock_unlock(&lock_);
    if (closed) watches_.FireAll();
  }

  WatchList& watches_;
  // With std::shared_mutex, steady traffic would keep a closer waiting for ever.
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace sheaf::engine::rocks

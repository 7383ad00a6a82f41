#pragma once

namespace sheaf {

// Hears when a request's thread waits for another request or for its client, so that its turn
// can go to others.
class WaitObserver {
 public:
  virtual ~WaitObserver() = default;

  virtual void BeginWait() = 0;
  virtual void EndWait() = 0;
};

// Reports a wait for as long as it lives. `observer` may be null.
class ScopedWait {
 public:
  explicit ScopedWait(WaitObserver* observer) : observer_(observer) {
    if (observer_ != nullptr) observer_->BeginWait();
  }
  ScopedWait(const ScopedWait&) = delete;
  ~ScopedWait() {
    if (observer_ != nullptr) observer_->EndWait();
  }

 private:
  WaitObserver* const observer_;
};

}  // namespace sheaf

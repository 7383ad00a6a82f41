#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/cancellation.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/waiting.h"
#include "engine/engine.h"

// Containers, directories and items on an engine. The operations are the functions in the folders
// catalog, items, scan and files. For all of them:
//
// - A failure changes nothing, unless it is kStorage or the function says otherwise.
// - A missing container is kContainerNotFound.
// - In a non-blocking session, one that would wait or run long fails with kWouldBlock.
// - What they did or saw may not be durable yet: see Session::TakeTicket.
// - A callback must not call the store.
namespace sheaf::store {

// The newest version of what this layer stores; docs/internals/storage-format.md describes them
// all. A store keeps a lower mark until it holds something newer: see Engine::RaiseFormat.
inline constexpr int kFormat = 2;

// Whether a stored time can be a stamp. The engine has no room to count on from one that is not.
inline bool IsStamp(Nanos time) {
  return time >= 0 && time <= limits::kFurthestSecond * kNanosPerSecond;
}

struct Options {
  std::uint64_t region_bytes = 64 * limits::kMiB;
  // How long unlinked bodies and other garbage stay before they are freed.
  std::chrono::seconds collect_after{60};
  const Clock* clock = &SystemClock();
  // How long a dropped or replaced table can be brought back.
  std::chrono::seconds keep_dropped = std::chrono::hours(24);
};

// Defined in state.h, which only this layer includes.
struct StoreState;
struct SessionState;

// What all sessions share. Safe to use from any thread.
class Store {
 public:
  // A new store gets the containers that V3IO's clients assume. One whose restore did not finish
  // is refused. `engine` must outlive it.
  static Result<std::unique_ptr<Store>> Open(engine::Engine& engine, const Options& options);
  ~Store();

  engine::Engine& engine() const { return engine_; }
  const Options& options() const { return options_; }
  Nanos Now() const { return options_.clock->Now(); }
  Nanos collect_after() const { return options_.collect_after.count() * kNanosPerSecond; }
  Nanos keep_dropped() const { return options_.keep_dropped.count() * kNanosPerSecond; }
  // The time to give garbage that is not to wait.
  Nanos DueAtOnce(Nanos now) const { return now > collect_after() ? now - collect_after() : 0; }
  StoreState& state() const { return *state_; }

 private:
  Store(engine::Engine& engine, const Options& options);

  engine::Engine& engine_;
  const Options options_;
  const std::unique_ptr<StoreState> state_;
};

// One request's share of the memory in which large items are read and rewritten.
class MemoryReservation {
 public:
  virtual ~MemoryReservation() = default;

  // Raises it to at least `bytes`, unless that would mean waiting.
  virtual bool TryGrow(std::size_t bytes) = 0;
  // Gives it back, and waits its turn for `bytes`. The caller holds neither a group nor the gate.
  virtual void Await(std::size_t bytes) = 0;
  virtual void Release() = 0;
};

// One thread's way into the store.
class Session {
 public:
  // `waits` may be null, and must outlive it.
  Session(Store& store, engine::SessionMode mode, WaitObserver* waits = nullptr);
  ~Session();

  // Tell the outside world nothing, a failure included, until the engine calls this durable.
  engine::Ticket TakeTicket();
  void AwaitDurable() { store_.engine().AwaitDurable(TakeTicket()); }

  bool is_blocking() const { return mode_ != engine::SessionMode::kNonBlocking; }
  // Fails with kWouldBlock in a non-blocking session. Call it before long work.
  Status RequireBlocking() const { return is_blocking() ? Status() : Fail(Code::kWouldBlock); }

  // Scans and expressions fail once `cancellation` is raised. Null for none.
  void SetCancellation(const Cancellation* cancellation) { cancellation_ = cancellation; }
  const Cancellation* cancellation() const { return cancellation_; }
  Status CheckCancellation() const {
    return cancellation_ != nullptr ? cancellation_->Check() : Status();
  }

  // Hears of every wait for another request or for a client. It may be null.
  WaitObserver* waits() const;

  // Work on large items first waits for its share of `memory`. Null for no limit.
  void SetMemory(MemoryReservation* memory);

  // Frees the memory that one large operation left behind, and ends the life of its results.
  void Recycle();

  Store& store() const { return store_; }

  // The rest is for this layer alone.
  engine::Session& engine() const { return *engine_; }
  SessionState& state() const { return *state_; }

  // The gate keeps a path naming the same table, with the same definition, for as long as an
  // operation uses it. Only a drop, a rename or a new definition closes it.
  Result<engine::Gate::Hold> PassGate() const { return store_.engine().gate().Pass(mode_); }
  Result<engine::Gate::Hold> CloseGate() const { return store_.engine().gate().Close(mode_); }

  // Call it before storing anything that only this format, or a later one, has.
  Status RequireFormat(int format) const;

 private:
  Store& store_;
  const engine::SessionMode mode_;
  const std::unique_ptr<SessionState> state_;
  const std::unique_ptr<engine::Session> engine_;
  const Cancellation* cancellation_ = nullptr;
};

}  // namespace sheaf::store

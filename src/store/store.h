#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/clock.h"
#include "base/limits.h"
#include "engine/engine.h"
#include "model/path.h"
#include "store/items/records.h"

// Containers, directories and items on an engine. The operations are the functions of items.h,
// transaction.h, scan.h, files.h, listing.h, directories.h and regions.h. For all of them:
//
// - A failure changes nothing, unless it is kStorage or the function says otherwise.
// - A missing container is kContainerNotFound.
// - At the immediate mode, one that would wait or run long fails with kWouldBlock.
// - What they did or saw may not be durable yet: see Session::TakeTicket.
// - A callback must not call the store.
namespace sheaf::store {

// The newest version of what this layer stores; docs/storage-format.md describes them all. A store
// keeps a lower mark until it holds something newer: see Engine::RaiseFormat.
inline constexpr int kFormat = 2;

// Whether a stored time can be a stamp. The engine has no room to count on from one that is not.
inline bool IsStamp(Nanos time) {
  return time >= 0 && time <= limits::kFurthestSecond * kNanosPerSecond;
}

struct Options {
  std::uint64_t region_bytes = 64 * limits::kMiB;
  // How long dropped tables and unlinked bodies stay before they are freed.
  std::chrono::seconds collect_after{60};
  const Clock* clock = &SystemClock();
};

// The uploads that are under way in this process.
class LiveUploads {
 public:
  void Add(std::uint64_t id);
  void Remove(std::uint64_t id);
  bool Contains(std::uint64_t id) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::uint64_t> ids_;
};

// What all sessions share. Safe to use from any thread.
class Store {
 public:
  // A new store gets the containers that V3IO's clients assume. One whose restore did not finish
  // is refused. `engine` must outlive it.
  static Result<std::unique_ptr<Store>> Open(engine::Engine& engine, const Options& options);

  engine::Engine& engine() const { return engine_; }
  const Options& options() const { return options_; }
  Nanos Now() const { return options_.clock->Now(); }

  // Keeps a path naming the same directory, with the same settings, for as long as an operation
  // uses it. Whoever drops, removes, renames or changes a directory closes it.
  engine::Gate& gate() { return engine_.gate(); }
  LiveUploads& uploads() { return uploads_; }

  // Lets background work rest while nothing is written.
  void NoteWrite() {
    if (!written_.load(std::memory_order_relaxed)) written_.store(true);
  }
  bool TakeWritten() { return written_.exchange(false); }

 private:
  Store(engine::Engine& engine, const Options& options) : engine_(engine), options_(options) {}

  engine::Engine& engine_;
  const Options options_;
  std::atomic<bool> written_ = true;
  LiveUploads uploads_;
};

// See pins.h.
struct Pin {
  Path path;
  std::uint64_t id = 0;
};

// One thread's way into the store.
class Session {
 public:
  Session(Store& store, engine::SessionMode mode)
      : store_(store), engine_(store.engine().OpenSession(mode)), mode_(mode) {}

  // Tell the outside world nothing, a failure included, until the engine calls this durable.
  engine::Ticket TakeTicket() { return engine_->TakeTicket(); }
  void AwaitDurable() { store_.engine().AwaitDurable(TakeTicket()); }

  // Fails with kWouldBlock in a non-blocking session. Call it before long work.
  Status RequireBlocking() const {
    return mode_ == engine::SessionMode::kNonBlocking ? Fail(Code::kWouldBlock) : Status();
  }

  // Scans and expressions fail once `cancellation` is raised. Null for none.
  void SetCancellation(const Cancellation* cancellation) { cancellation_ = cancellation; }
  const Cancellation* cancellation() const { return cancellation_; }
  Status CheckCancellation() const {
    return cancellation_ != nullptr ? cancellation_->Check() : Status();
  }

  // Frees the memory that one large operation left behind, and ends the life of its results.
  void Recycle();

  Store& store() const { return store_; }

  // The rest is for this layer alone.
  engine::Session& engine() const { return *engine_; }
  engine::SessionMode mode() const { return mode_; }
  std::vector<Pin>& pins() { return pins_; }

  // Call it before storing anything that only this format, or a later one, has.
  Status RequireFormat(int format) {
    if (store_.engine().format() >= format) return {};
    SHEAF_TRY(RequireBlocking());
    return store_.engine().RaiseFormat(format);
  }

  // Reused, so that reading or writing a small item allocates nothing.
  struct Buffers {
    StoredItem item;
    std::string catalog_key;
    std::string catalog_row;
    std::string attributes;
    std::string record;
    std::vector<Attribute> merged;
    std::vector<std::string> groups;
    std::vector<std::string_view> group_views;
  } buffers;

 private:
  Store& store_;
  const std::unique_ptr<engine::Session> engine_;
  const engine::SessionMode mode_;
  const Cancellation* cancellation_ = nullptr;
  std::vector<Pin> pins_;
};

}  // namespace sheaf::store

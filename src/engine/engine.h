#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/limits.h"
#include "base/result.h"
#include "base/waiting.h"
#include "engine/gate.h"
#include "engine/watch.h"

// Ordered, grouped, transactional bytes.
//
// A key is a header of kKeyHeaderBytes, any bytes but '.', a '.', and then anything. All of it up
// to and including that '.' names the key's *group*. Keys that start with a zero byte are the
// engine's own.
//
// A write is visible before it is durable. So a Session notes what it has seen in a Ticket, and
// whoever tells the outside world anything must first wait until that ticket is durable.
//
// Several processes may share an engine, and any call may then cross a network. It fails with
// kUnavailable if nothing was applied, and with kOutcomeUnknown if a commit may have been.
namespace sheaf::engine {

inline constexpr std::size_t kKeyHeaderBytes = 10;
inline constexpr char kGroupEnd = '.';
inline constexpr std::size_t kValueBytes = limits::kMiB;
// What the image of a row starts with: see Transaction::KeepImage.
inline constexpr char kImageOfRow = 1;
// The lowest mark that a store can have: see Engine::format.
inline constexpr int kFirstFormat = 1;

// Empty for a bound that stops short of naming a group.
inline std::string_view GroupOf(std::string_view key) {
  return key.substr(0, key.find(kGroupEnd, kKeyHeaderBytes) + 1);
}

// A key that starts with a byte of 0x10 or more is mostly read by scans. It is cheaper to write,
// and dearer to Get.
inline bool IsMostlyScanned(std::string_view key) { return key >= "\x10"; }

// From `begin` up to, and not including, `end`.
struct KeyRange {
  std::string begin;
  std::string end;

  // Every key that starts with `prefix`, which is not all 0xFF.
  static KeyRange Prefixed(std::string_view prefix);

  bool empty() const { return begin >= end; }
  bool Contains(std::string_view key) const { return begin <= key && key < end; }
  bool operator==(const KeyRange&) const = default;
};

enum class Direction : std::uint8_t { kForward, kReverse };

// Walks a range in one direction, starting on its first row. A row's bytes last until it moves.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // False past the last row, and after a failure: check `status` then.
  bool valid() const { return valid_; }
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }
  virtual Status status() const = 0;

  virtual void Next() = 0;
  // Moves ahead: forward to the first key at or above `bound`, in reverse to the last below it.
  virtual void SkipTo(std::string_view bound) = 0;

 protected:
  bool valid_ = false;
  std::string_view key_;
  std::string_view value_;
};

class PointReader {
 public:
  virtual ~PointReader() = default;

  // Whether the key exists; if so, `value` is replaced.
  virtual Result<bool> Get(std::string_view key, std::string& value) = 0;

  // Says that Get is about to be called for `count` keys, so that one round trip can serve them
  // all. A Session may then answer the next Get of each with what the key holds now.
  // An empty key stands for none.
  using KeyAt = absl::FunctionRef<std::string_view(std::size_t index)>;
  virtual Status Prefetch(std::size_t /*count*/, KeyAt /*key_at*/) { return {}; }
};

class Reader : public PointReader {
 public:
  // The cursor must not outlive this reader. A range whose bounds share a group is cheapest.
  virtual std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) = 0;

  // Says that these ranges, or parts of them, are about to be scanned in this order, so that one
  // round trip can serve several.
  virtual void ExpectScans(std::span<const KeyRange> /*ranges*/) {}

  // For a snapshot, and a holder of the key's group: whether it is sure that no commit has changed
  // the key since.
  virtual bool IsCurrent(std::string_view /*key*/) { return false; }

  // Visits the range in order, until the visitor fails or returns false.
  Status ForEach(KeyRange range,
                 absl::FunctionRef<Result<bool>(std::string_view key, std::string_view value)>);
};

// Reads see the transaction's own writes. Write nothing while one of its cursors is open.
//
// It is isolated on the groups that it named. It may also touch other rows, and those writes are
// atomic with the rest: that suits rows which only the holder of a named group can reach. On a
// cluster, putting such a row, or deleting one that exists, is cheaper than reading it.
class Transaction : public Reader {
 public:
  // `value` has at most kValueBytes.
  virtual void Put(std::string_view key, std::string_view value) = 0;
  virtual void Delete(std::string_view key) = 0;
  // A cheaper Put, for a key that was never used and that no Session::Get will ask for. A full disk
  // admits such a row if it admits the transaction's other writes.
  virtual void Append(std::string_view key, std::string_view value) { Put(key, value); }
  // Call it before each write of `key`. Unless the row `image` exists, the commit puts there what
  // `key` held before this transaction: nothing if it was absent, or else a byte and its value.
  // Only writers of `key` may do that, and `image` is mostly scanned.
  virtual Status KeepImage(std::string_view key, std::string_view image);

  // The time, raised if need be past `above` and past every stamp that was given out for these
  // groups, also before a restart. No two are equal.
  virtual Result<Nanos> Stamp(Nanos above) = 0;
  Result<Nanos> Stamp() { return Stamp(0); }

  // For a holder of the gate. Until the transaction has ended, the engine's settled stamp stays
  // below the stamps that it takes from now on. Those of a closer also lie above every announced
  // stamp before its closing, and below every one after. The topic's watches fire once it commits.
  virtual void Announce(const Topic& topic) = 0;
  // Adds a group that nobody else can name until this commits to those whose later stamps lie above
  // its own. An engine whose stamps all rise has nothing to do.
  virtual void Adopt(std::string_view /*group*/) {}
};

// Orders writes: once a ticket is durable, so are all lower ones.
using Ticket = std::uint64_t;

// Tells apart the processes that share an engine. It is never used again.
using ProcessId = std::uint64_t;

// One thread's way into the engine. Its Get is linearizable with transactions.
class Session : public PointReader {
 public:
  // A fixed view of everything committed so far. It may move to another thread, and must not
  // outlive the engine. A cluster's fails after some minutes, except in a background session,
  // where it may move forward instead. A shared engine's may serve several threads at once.
  virtual Result<std::unique_ptr<Reader>> Snapshot() = 0;

  // Runs `body` alone on `groups`, and commits all its writes if it succeeds, or else none.
  // Those that wait for a group get it in turn. Any set of groups in any order is free of deadlock.
  // The body may be run again, so it has no effect outside the transaction that a second run would
  // not replace. The engine may end a run early by failing a read or a stamp with kRestart. The
  // body may run on another thread while this one waits. Transactions do not nest.
  virtual Status Transact(std::span<const std::string_view> groups,
                          absl::FunctionRef<Status(Transaction&)> body) = 0;

  // Covers everything that this session has read or written since the last call.
  virtual Ticket TakeTicket() = 0;
};

// What an engine holds on this machine.
struct Usage {
  std::uint64_t file_bytes = 0;
  std::uint64_t free_disk_bytes = 0;
  std::uint64_t write_buffer_bytes = 0;
  std::uint64_t block_cache_bytes = 0;
  bool refuses_writes = false;  // For lack of room, or after a failure of the disk.
};

// Safe to use from any thread. It must outlive its sessions.
class Engine {
 public:
  virtual ~Engine() = default;

  // `waits` hears of each wait for a group or a shared commit, before the body's last run. It may
  // be null, and must outlive the session.
  virtual std::unique_ptr<Session> OpenSession(SessionMode mode, WaitObserver* waits) = 0;
  std::unique_ptr<Session> OpenSession(SessionMode mode) { return OpenSession(mode, nullptr); }

  virtual Gate& gate() = 0;

  // The store's format mark, as this process knows it. A release that does not know that version
  // refuses the store, rather than misread it.
  virtual int format() const = 0;
  // Durably raises the mark, and never lowers it. Call it before storing what an earlier format
  // lacks. It is nearly free once the mark is there, and a transaction's body may call it.
  virtual Status RaiseFormat(int version) = 0;

  // It changes if this process is taken for dead. No transaction then commits that saw the old one.
  virtual ProcessId process() const = 0;

  // Whether other processes may use the store too. Such an engine reclaims space by itself.
  virtual bool is_shared() const { return false; }
  // It takes a run of rows in order much faster than the same in disorder, up to this many bytes.
  // 0 if their order does not matter.
  virtual std::size_t sorted_run_bytes() const { return 0; }
  // Whether this process should do the work that only one need do. For moments, two may think so.
  virtual bool is_leader() const { return true; }

  virtual bool IsDurable(Ticket ticket) const = 0;
  // Calls `then`, on any thread, once the ticket is durable. If that fails, the process ends.
  virtual void WhenDurable(Ticket ticket, std::function<void()> then) = 0;
  void AwaitDurable(Ticket ticket);

  // Stamps are not in the order of commits, but no announced transaction can still commit one at or
  // below this. A snapshot taken afterwards sees all that did. Once that snapshot's ticket is
  // durable, this holds across restarts too.
  virtual Nanos SettledStamp() const = 0;
  // A stamp that will be settled once the transactions that are open now have ended.
  virtual Nanos PresentStamp() = 0;
  // Fires once `stamp` is settled.
  virtual std::unique_ptr<Watch> WatchStamp(Nanos stamp) = 0;
  // For a holder of the gate. Fires after the next commit that announced the topic, in any process,
  // or the next closing.
  virtual std::unique_ptr<Watch> WatchTopic(const Topic& topic) = 0;

  // The calls below may take long, so keep them off event loops.

  // Nullopt for a cluster.
  virtual std::optional<Usage> MeasureUsage() { return std::nullopt; }
  // Those that may still commit. One that died is listed for a while.
  virtual Result<std::vector<ProcessId>> OtherProcesses() = 0;
  // Roughly how much storage the range takes.
  virtual Result<std::uint64_t> EstimateBytes(const KeyRange& range) = 0;
  // Deletes a range that nobody writes or looks up any more. Snapshots still see it.
  virtual Status DropRange(const KeyRange& range) = 0;
  // Returns the space of deleted rows, at a cost that follows the size of the range.
  virtual Status Reclaim(const KeyRange& range) = 0;
  // Makes every Reclaim, now and later, give up. For shutting down.
  virtual void CancelReclaims() = 0;
};

}  // namespace sheaf::engine

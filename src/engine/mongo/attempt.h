#pragma once

#include <set>

#include "engine/mongo/group_queue.h"
#include "engine/mongo/latest_reads.h"
#include "engine/mongo/reads.h"
#include "engine/mongo/session_fences.h"
#include "engine/pending_writes.h"

namespace sheaf::engine::mongo {

// One MongoDB transaction, in which requests on the same groups run one after another.
//
// MongoDB gives snapshot isolation only: it notices two transactions only if they write one
// document. So a transaction rewrites the guard of each named group that it used, unless it only
// read one group and nothing else, which a snapshot already makes serial.
//
// Each shard's snapshot starts when the transaction first reaches it. So a row outside the named
// groups may look older than the guard that protects it, and no write would conflict. An attempt
// that touches such rows commits only if its guards have not changed since before it started.
//
// An attempt that writes anything also writes a fence; fence.h says why.
class Attempt {
 public:
  Attempt(Cluster& cluster, Membership& membership, SessionFences& fences,
          std::span<const std::string_view> groups);

  // Comes before all else, and makes sure that the attempt has a fence, on the shard of `key`.
  Status ObtainFence(std::string_view key);
  // If the attempt failed because it had no fence, the key to pass to ObtainFence. Otherwise empty.
  const std::string& unfenced_key() const { return unfenced_key_; }

  // Comes before any read, and allows rows outside the named groups.
  Status NoteGuards();
  // Whether the attempt failed because NoteGuards had not been called.
  bool lacks_noted_guards() const { return reads_elsewhere_ && !guards_.empty() && !noted_guards_; }

  // Writes the guards first, so that others conflict with this attempt and not it with them.
  Status Reserve();

  // An alternative to NoteGuards and Reserve: lets the first read share a round trip with other
  // requests' reads, outside the transaction. The commit then requires that the guard has not
  // changed since.
  void ShareFirstRead(PointReads& reads) { shared_reads_ = &reads; }

  // Sets the request's outcome, which holds only if Commit succeeds. An error here is the
  // cluster's, and ends the attempt.
  Status Run(Request& request);
  Status Commit();

  std::size_t written_bytes() const { return written_bytes_; }

 private:
  class Step;

  // Reads the guards too, the first time.
  Status Read(std::span<const std::string> keys);
  Status ReadOne(std::string_view key);
  Status ChooseFence();
  void Touch(std::string_view key);
  Status CheckNotedGuards() const;
  Status Write();
  Failure Unmatched();

  Cluster& cluster_;
  Membership& membership_;
  SessionFences& fences_;
  const ProcessId process_;
  ClusterTransaction transaction_;
  const Finder find_;
  Status health_;  // A body may swallow a failure, so it is kept here.

  std::optional<Fence> fence_;
  bool has_written_fence_ = false;
  std::string unfenced_key_;

  Guards guards_;
  std::optional<Guards> noted_guards_;
  bool has_read_guards_ = false;
  Nanos last_stamp_ = 0;
  std::set<std::string_view> touched_;
  bool reads_elsewhere_ = false;  // Perhaps on another shard, and so in another snapshot.
  PointReads* shared_reads_ = nullptr;
  bool has_read_outside_ = false;
  bool has_read_inside_ = false;

  KnownRows stored_;
  PendingWrites writes_;
  std::size_t written_bytes_ = 0;
};

}  // namespace sheaf::engine::mongo

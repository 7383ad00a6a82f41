#pragma once

#include <array>
#include <atomic>
#include <map>
#include <set>
#include <span>
#include <string>

#include "base/clock.h"
#include "engine/mongo/bson.h"
#include "engine/watch_list.h"

// The settled stamp of a cluster, which rests on the heartbeats and the invariants of membership.h.
// No invariant rests on a clock:
//
// 1. An entry has a *floor*. Each stamp that an announced transaction of its server may yet commit
//    lies above it. A commit whose outcome is unknown holds the floor until its fence is revoked.
// 2. The heartbeat that stores a floor raises the shared stamp to at least that, and a server that
//    joins takes its stamps above the shared one.
// 3. So the lowest floor in any one state of the document is settled. That of an evicted server
//    counts until its entry is removed, after which nothing of its can commit.
// 4. An entry has a *ceiling*, above which its server commits no announced stamp. The shared stamp
//    has passed it when an evicted entry goes, so the floors pass all that a dead server committed.
namespace sheaf::engine::mongo {

// Membership's mutex guards all but the watches.
class Settlement {
 public:
  using Floor = std::multiset<Nanos>::iterator;

  Nanos settled() const { return settled_; }
  WatchList& topic_watches() { return topic_watches_; }
  WatchList& stamp_watches() { return stamp_watches_; }
  const WatchList& stamp_watches() const { return stamp_watches_; }

  Floor Open(Nanos last_stamp);
  // Wakes those who watch `topics`: on this server at once, and on the others after a heartbeat.
  void Close(Floor floor, std::span<const Topic> topics);
  // Whether a transaction may commit this stamp without waiting for a heartbeat.
  bool Covers(Nanos stamp) const { return stamp <= ceiling_; }

  // Adds this server's part of a heartbeat. The next ceiling lies at `lease_end`.
  void Publish(Document& mine, Nanos last_stamp, Nanos lease_end) const;
  // Takes in the entries of a heartbeat's reply. `self` is this server's id.
  void Learn(std::span<const Field> servers, std::int64_t self);

 private:
  // Topics share these by their ids, so that an entry stays small.
  static constexpr std::size_t kCounters = 61;
  using Counters = std::array<std::uint32_t, kCounters>;

  std::multiset<Nanos> floors_;
  bool has_announced_ = false;
  Nanos ceiling_ = 0;
  std::atomic<Nanos> settled_ = 0;

  Counters commits_{};
  std::map<std::int64_t, Counters> commits_of_peers_;

  WatchList topic_watches_;
  WatchList stamp_watches_;
};

}  // namespace sheaf::engine::mongo

#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "engine/mongo/group_queue.h"
#include "engine/mongo/latest_reads.h"
#include "engine/mongo/session_fences.h"

namespace sheaf::engine::mongo {

// The rows that were read through Session::steady. Safe to use from any thread.
class SteadyCache {
 public:
  bool Get(std::string_view key, std::string& value);
  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);
  void Clear();

 private:
  std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> rows_;
};

// What the sessions of one process share.
struct Shared {
  Shared(std::unique_ptr<Cluster> opened, Topology topology, int newest_format, const Clock& clock)
      : cluster(std::move(opened)),
        mark(*cluster, newest_format),
        membership(*cluster, mark, clock, [this] { cache.Clear(); }),
        fences(*cluster, membership, topology) {}

  const std::unique_ptr<Cluster> cluster;
  FormatMark mark;
  SteadyCache cache;
  PointReads point_reads{*cluster};
  TimeProbe probe{*cluster};
  GroupQueue queue;
  Membership membership;
  SessionFences fences;
};

std::unique_ptr<Session> OpenSession(Shared& shared, SessionMode mode);

}  // namespace sheaf::engine::mongo

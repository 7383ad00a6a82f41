#pragma once

#include <memory>
#include <optional>

#include "engine/mongo/group_queue.h"
#include "engine/mongo/latest_reads.h"
#include "engine/mongo/session_fences.h"

namespace sheaf::engine::mongo {

// What the sessions of one process share.
struct Shared {
  Shared(std::unique_ptr<Cluster> opened, Topology topology, int newest_format, const Clock& clock)
      : cluster(std::move(opened)),
        mark(*cluster, newest_format),
        membership(*cluster, mark, clock),
        fences(*cluster, membership, topology) {}

  const std::unique_ptr<Cluster> cluster;
  FormatMark mark;
  PointReads point_reads{*cluster};
  TimeProbe probe{*cluster};
  GroupQueue queue;
  Membership membership;
  SessionFences fences;
};

std::unique_ptr<Session> OpenSession(Shared& shared, SessionMode mode, WaitObserver* waits);

}  // namespace sheaf::engine::mongo

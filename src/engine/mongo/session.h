#pragma once

#include <memory>

#include "engine/mongo/latest_reads.h"
#include "engine/mongo/transactions.h"

namespace sheaf::engine::mongo {

// What the sessions of one process share.
struct Shared {
  Shared(std::unique_ptr<Cluster> opened, Topology topology, int newest_format, const Clock& clock)
      : cluster(std::move(opened)),
        mark(*cluster, newest_format),
        membership(*cluster, mark, clock),
        lanes(*cluster, membership, topology),
        transactions(*cluster, membership, lanes, topology) {}

  const std::unique_ptr<Cluster> cluster;
  FormatMark mark;
  Membership membership;
  Lanes lanes;
  PointReads point_reads{lanes};
  TimeProbe probe{[this](const Document& find) { return lanes.ReadLatest(find); }};
  Transactions transactions;
};

std::unique_ptr<Session> OpenSession(Shared& shared, SessionMode mode, WaitObserver* waits);

}  // namespace sheaf::engine::mongo

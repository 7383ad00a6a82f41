#pragma once

#include <atomic>

#include "engine/mongo/cluster.h"

namespace sheaf::engine::mongo {

// The first format whose servers fence one another. A server raises the mark to it before it
// joins, since one of format 1 would take it for dead without fencing it.
inline constexpr int kFencedFormat = 2;

// The filter of the control document that holds the mark, and the state of the set-up.
const Document& FormatId();

// A store's format mark. Safe to use from any thread.
class FormatMark {
 public:
  // `newest` is the highest that this process can read.
  FormatMark(Cluster& cluster, int newest) : cluster_(cluster), newest_(newest) {}

  int newest() const { return newest_; }
  // The highest that this process has read or written.
  int known() const { return known_; }

  // The reply to a find of the mark's document. Fails with kStorage if the mark is unknown.
  Result<Document> Read();
  Status Raise(int version);

 private:
  void Note(int version);

  Cluster& cluster_;
  const int newest_;
  std::atomic<int> known_ = 0;
};

}  // namespace sheaf::engine::mongo

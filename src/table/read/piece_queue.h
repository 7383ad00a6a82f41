#pragma once

#include <deque>
#include <optional>
#include <string>

#include "table/plan/partitions.h"
#include "table/plan/pieces.h"
#include "table/plan/pruner.h"
#include "table/read/reader.h"

namespace sheaf::table {

// The work that one Read has left: some pieces, and then those of a split or of a walk over the
// table. A marker holds the former and a position in the latter, so a page repeats no work of the
// last, and costs nothing for the partitions it does not reach. For one thread at a time.
class PieceQueue {
 public:
  // `table` is the id of the plan's table. A large directory is cut so as to keep `lanes` threads
  // busy.
  PieceQueue(const Plan& plan, std::uint64_t table, std::size_t lanes)
      : plan_(plan),
        table_(table),
        lanes_(lanes),
        pruner_(plan),
        walk_(plan.spec.table, &pruner_, plan.access == Access::kFullScan) {}

  // kGone if either is from another table at this path.
  Status Open(std::string_view split, std::string_view marker);

  // Nullopt when none is left.
  Result<std::optional<Piece>> Take(store::Session& session);
  void PutBack(Piece unfinished) { ready_.push_front(std::move(unfinished)); }

  // Whether it is known, without asking the store, that there is another piece.
  bool has_ready() const { return !ready_.empty(); }

  // Call it once every unfinished piece was put back. Empty if there is no work left.
  Result<std::string> Marker(store::Session& session);

 private:
  Status Refill(store::Session& session);
  // A piece that is a whole directory may be cut, also one from a split.
  Status Add(store::Session& session, const Piece& piece);

  const Plan& plan_;
  const std::uint64_t table_;
  const std::size_t lanes_;
  std::string marker_purpose_;
  std::deque<Piece> ready_;

  std::optional<PieceList> split_;
  std::size_t taken_from_split_ = 0;

  Pruner pruner_;
  PartitionWalk walk_;
  Partition last_walked_;
};

}  // namespace sheaf::table

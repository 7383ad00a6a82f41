#pragma once

#include <memory>
#include <vector>

#include "store/catalog/catalog.h"
#include "store/store.h"

// A *moment* is a view of some ranges of rows that lasts as long as it is needed, and holds no
// snapshot. Before a row in them first changes, its *image* is kept. The invariants:
//
// 1. A moment begins while the gate is closed, and a process reads the list of moments once in each
//    epoch. So every transaction that holds the gate is wholly before a moment, or wholly after.
// 2. A transaction after it commits a row's image with the row, unless there is one already. So in
//    any snapshot, a row was what its image says, or else what it is now.
// 3. Ranges are dropped by `DropRows`, which keeps images as a transaction does.
// 4. A reader finds its moment listed in each snapshot that it uses. Images go only after that
// ends.
//
// A transaction that does not hold the gate may be seen in part, so its rows must each stand alone.
namespace sheaf::store {

// The stamp at which it began.
using MomentId = Nanos;

enum class MomentOwner : std::uint8_t {
  kProcess,  // It also ends with this process, or with `AbandonMoment`.
  kJob,      // It lasts across restarts.
};

// Begins a moment of `ranges`, or of more, with the transaction's own writes in it. The caller has
// closed the gate. kUnavailable if too many are kept already.
Result<MomentId> KeepMoment(Session& session, engine::Transaction& transaction,
                            std::vector<engine::KeyRange> ranges, MomentOwner owner);

// Reads rows as they were then, and rows outside its ranges as they are now. It scans forward only,
// and fails with kGone once the moment has ended. One thread at a time may use it, and may wait.
std::unique_ptr<engine::Reader> OpenMoment(Store& store, MomentId moment);

// Ends the moment, unless it has ended, and leaves its images for a job to free. The caller has
// closed the gate, or has passed it and holds `MomentsGroup`.
Status ReleaseMoment(engine::Transaction& transaction, MomentId moment);
std::string MomentsGroup();
// Leaves one that this process owns for that job to end. It never waits.
void AbandonMoment(Store& store, MomentId moment);

// The rows of a directory and of all below it: their container's catalog, their items and region
// boundaries, and any bodies and stream records.
Result<std::vector<engine::KeyRange>> RangesOfTree(engine::Reader& reader,
                                                   const DirectoryEntry& root);

// As Engine::DropRange, but no moment loses a row. The caller does not hold the gate.
Status DropRows(Session& session, const engine::KeyRange& range);

}  // namespace sheaf::store

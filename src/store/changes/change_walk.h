#pragma once

#include <cstdint>
#include <vector>

#include "store/changes/change_row.h"
#include "store/changes/feed_cursor.h"
#include "store/store.h"

namespace sheaf::store {

// Merges the slices of a feed, in one snapshot, into the order of their stamps.
class ChangeWalk {
 public:
  // Returns whether it wants another.
  using Sink = absl::FunctionRef<Result<bool>(const ChangeRow&)>;

  // It moves `cursor` ahead. `settled` is the engine's stamp from before the snapshot was taken.
  ChangeWalk(Session& session, engine::Reader& reader, FeedCursor& cursor, Nanos settled)
      : session_(session), reader_(reader), cursor_(cursor), settled_(settled) {}

  // Feeds the sink, which takes about `limit` changes at most. It fails with kRestart, before the
  // first change, if the session lacks memory.
  Status Run(std::size_t limit, Sink sink);

  // Whether the sink or the budget of a scan stopped it, while settled rows were left.
  bool is_cut() const { return is_cut_; }
  // The stamp of a row that is committed and not yet settled, or 0 if it met none.
  Nanos unsettled() const { return unsettled_; }

 private:
  Result<std::vector<std::uint8_t>> SlicesToRead();
  Result<Nanos> EndOfRound(std::span<const std::uint8_t> slices, std::size_t limit);
  Status Merge(std::span<const std::uint8_t> slices, Nanos last, Sink sink);
  // Passes the row, unless it sets `is_cut_`.
  Status Take(const engine::Cursor& row, Sink sink);

  Session& session_;
  engine::Reader& reader_;
  FeedCursor& cursor_;
  const Nanos settled_;
  const std::uint64_t own_slices_ = cursor_.segment.Slices();

  StoredChange stored_;
  std::uint64_t rows_read_ = 0;
  std::size_t bytes_read_ = 0;
  bool has_given_ = false;
  bool is_sink_full_ = false;
  bool is_cut_ = false;
  Nanos unsettled_ = 0;
};

}  // namespace sheaf::store

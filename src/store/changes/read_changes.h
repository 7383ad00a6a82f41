#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/metrics.h"
#include "model/path.h"
#include "store/changes/change_row.h"
#include "store/changes/feed_cursor.h"
#include "store/store.h"

namespace sheaf::store {

// How many changes this process has given to readers.
inline metrics::Counter changes_read;

struct ChangeQuery {
  enum class From : std::uint8_t { kCursor, kStart, kNow, kTime };

  From from = From::kStart;
  // With kNow it may be that of a page of the same query, which goes on from there.
  std::string_view cursor;
  Nanos time = 0;                      // The first that is wanted.
  std::optional<FeedSegment> segment;  // A cursor has its own, which this must equal.
  std::size_t limit = 1;
  bool watches = false;
};

struct ChangePage {
  // That of a first page of kNow is not for the client while anything is `unsettled`: the query has
  // to be repeated with it, best once that has settled.
  std::string cursor;
  std::string start_cursor;  // One that gives this page again, unless the query is kCursor.
  bool is_cut = false;       // Settled changes are left.
  // Unless it is 0, committed changes are left that can be read once this stamp has settled.
  Nanos unsettled = 0;
  // If the query `watches`: fires when there may be more than the page's snapshot held.
  std::unique_ptr<engine::Watch> watch;
};

// Visits one page of a table's changes in the order of their stamps, while `visit` says so.
// kGone if the reader would miss a change. kInvalidArgument if the table has no feed, or the
// cursor is another table's.
Result<ChangePage> ReadChanges(Session& session, PathView path, const ChangeQuery& query,
                               absl::FunctionRef<Result<bool>(const ChangeRow&)> visit);

}  // namespace sheaf::store

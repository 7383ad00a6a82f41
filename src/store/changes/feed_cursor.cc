#include "store/changes/feed_cursor.h"

#include "base/bytes.h"
#include "base/text.h"
#include "store/keys/change_keys.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFeedCursorPurpose = "changes";

}  // namespace

std::uint64_t FeedSegment::Slices() const {
  std::uint64_t slices = 0;
  for (std::uint32_t slice = 0; slice < kSlices; ++slice) {
    if (slice * total / kSlices == index) slices |= std::uint64_t{1} << slice;
  }
  return slices;
}

std::string FeedCursor::Text() const {
  std::string bytes;
  for (const std::uint64_t field : {table, history, path_hash}) AppendLittle(bytes, field);
  AppendLittle(bytes, segment);
  AppendLittle(bytes, position);
  AppendLittle(bytes, last_change);
  return Seal(kFeedCursorPurpose, bytes);
}

Result<FeedCursor> FeedCursor::Parse(std::string_view text) {
  const std::string bytes = Unseal(kFeedCursorPurpose, text).value_or("");
  ByteReader reader(bytes);
  const FeedCursor cursor{reader.Little<std::uint64_t>(), reader.Little<std::uint64_t>(),
                          reader.Little<std::uint64_t>(), reader.Little<FeedSegment>(),
                          reader.Little<Nanos>(),         reader.Little<Nanos>()};
  if (!reader.finished() || cursor.segment.index >= cursor.segment.total ||
      cursor.segment.total > limits::kSegments || cursor.last_change < 0 ||
      cursor.last_change > cursor.position || cursor.position >= kEndOfStamps) {
    return Invalid("{} is not a cursor; send the Cursor of the last reply, as it was", Quote(text));
  }
  return cursor;
}

}  // namespace sheaf::store

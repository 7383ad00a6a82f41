#include "store/changes/feed.h"

#include "base/bytes.h"
#include "base/limits.h"

namespace sheaf::store {

std::string EncodeFeed(const FeedSetting& setting) {
  std::string bytes;
  AppendLittle(bytes, setting.images);
  AppendLittle(bytes, setting.keep_seconds);
  return bytes;
}

Result<FeedDef> DecodeFeed(std::string_view bytes, std::uint64_t table) {
  ByteReader reader(bytes);
  FeedDef feed{{reader.Little<FeedSetting::Images>(), reader.Little<std::int64_t>()}, table};
  if (!reader.finished() || feed.images > FeedSetting::Images::kBoth || feed.keep_seconds < 1 ||
      feed.keep_seconds > limits::kTimeToLiveSeconds) {
    return Fail(Code::kStorage, "the setting of a table's change feed is damaged");
  }
  return feed;
}

}  // namespace sheaf::store

#include "store/changes/feed.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "store/store.h"

namespace sheaf::store {

std::string EncodeFeed(const FeedDef& feed) {
  std::string bytes;
  AppendLittle(bytes, feed.images);
  AppendLittle(bytes, feed.keep_seconds);
  if (feed.began != 0) AppendLittle(bytes, feed.began);
  return bytes;
}

Result<FeedDef> DecodeFeed(std::string_view bytes, std::uint64_t table) {
  ByteReader reader(bytes);
  FeedDef feed{{reader.Little<FeedSetting::Images>(), reader.Little<std::int64_t>()}, table};
  if (!reader.rest().empty()) feed.began = reader.Little<Nanos>();
  if (!reader.finished() || !IsStamp(feed.began) || feed.images > FeedSetting::Images::kBoth ||
      feed.keep_seconds < 1 || feed.keep_seconds > limits::kTimeToLiveSeconds) {
    return Fail(Code::kStorage, "the setting of a table's change feed is damaged");
  }
  return feed;
}

std::string EncodeClosedFeeds(const std::vector<FeedPeriod>& periods) {
  std::string bytes;
  for (const FeedPeriod& period : periods) {
    for (const Nanos time : {period.began, period.floor, period.ended}) AppendLittle(bytes, time);
    AppendLittle(bytes, period.images);
  }
  return bytes;
}

Result<ClosedFeeds> DecodeClosedFeeds(std::string_view bytes) {
  std::vector<FeedPeriod> periods;
  for (ByteReader reader(bytes); !reader.finished();) {
    const FeedPeriod period{reader.Little<Nanos>(), reader.Little<Nanos>(), reader.Little<Nanos>(),
                            reader.Little<FeedSetting::Images>()};
    if (!reader.ok() || !IsStamp(period.began) || period.floor < 0 || !IsStamp(period.ended) ||
        period.floor >= period.ended || period.images > FeedSetting::Images::kBoth) {
      return Fail(Code::kStorage, "the list of a table's closed change feeds is damaged");
    }
    periods.push_back(period);
  }
  return std::make_shared<const std::vector<FeedPeriod>>(std::move(periods));
}

}  // namespace sheaf::store

#include "api/v3io/tables/feed_members.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::v3io {
namespace {

// In the order of FeedSetting::Images.
constexpr std::string_view kImagesNames[] = {"keys", "new", "old", "both"};

}  // namespace

Result<store::FeedUpdate> FeedUpdateIn(const serve::Members& members) {
  store::FeedUpdate update;
  SHEAF_ASSIGN(update.keep_seconds, members.Int("KeepChangesFor", 1, limits::kTimeToLiveSeconds));
  SHEAF_ASSIGN(const std::optional<std::string_view> name, members.OptionalText("Changes"));
  update.turns_off = name == "off";
  if (!name || update.turns_off) return update;
  const auto* const found = std::ranges::find(kImagesNames, *name);
  if (found == std::end(kImagesNames)) {
    return Invalid("Changes is {}; write keys, new, old, both or off", Quote(*name));
  }
  update.images = static_cast<store::FeedSetting::Images>(found - kImagesNames);
  return update;
}

void WriteFeedSetting(JsonWriter& json, const std::optional<store::FeedDef>& feed) {
  json.Member("Changes", feed ? kImagesNames[static_cast<std::size_t>(feed->images)] : "off");
  if (feed) json.Member("KeepChangesFor", feed->keep_seconds);
}

}  // namespace sheaf::v3io

#pragma once

#include <optional>

#include "base/json_writer.h"
#include "serve/members.h"
#include "store/changes/feed_settings.h"

// The members Changes and KeepChangesFor, of SetTable and DescribeTable.
namespace sheaf::v3io {

Result<store::FeedUpdate> FeedUpdateIn(const serve::Members& members);

// Writes members of an object that the caller has begun.
void WriteFeedSetting(JsonWriter& json, const std::optional<store::FeedDef>& feed);

}  // namespace sheaf::v3io

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "api/frames/frame_builder.h"
#include "model/path.h"
#include "store/store.h"

namespace sheaf::frames {

// Refers to the request's text. A 0, an empty list or an empty text leaves a setting out.
struct ReadOptions {
  std::vector<std::string_view> columns;
  std::string_view filter;
  std::int64_t limit = 0;
  std::int64_t rows_per_frame = 0;
  bool reset_index = false;

  std::vector<std::string_view> sharding_keys;
  std::string_view sort_start;
  std::string_view sort_end;

  std::vector<std::int64_t> segments;
  std::int64_t total_segments = 0;

  Nulls nulls = Nulls::kListed;
};

// Takes a Frame message, and may wait.
using FrameSink = absl::FunctionRef<Status(std::string_view)>;

// Sends the table's rows, each frame once all that it shows is durable. No rows make no frames.
Status ReadTable(store::Session& session, PathView table, const ReadOptions& options,
                 FrameSink send);

}  // namespace sheaf::frames

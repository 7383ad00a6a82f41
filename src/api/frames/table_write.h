#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/frames/call.h"
#include "api/frames/frame_layout.h"
#include "api/frames/frame_reader.h"
#include "model/path.h"
#include "store/catalog/pins.h"
#include "store/store.h"
#include "table/write/overwrite.h"

namespace sheaf::frames {

enum class SaveMode : std::uint8_t {
  kErrorIfTableExists,
  kOverwriteTable,
  kCreateNewItemsOnly,
  kUpdateItem,
  kOverwriteItem,
};

Result<SaveMode> ParseSaveMode(std::string_view name);

struct WriteOptions {
  SaveMode mode = SaveMode::kErrorIfTableExists;
  std::string condition;
  std::string expression;
  std::vector<std::string> partition_keys;
};

// One write request: any number of frames for one table.
class TableWrite {
 public:
  // It refers to `session`, `table` and `call`, which it tells of a change to the table.
  TableWrite(Call& call, store::Session& session, PathView table, WriteOptions options)
      : call_(call),
        session_(session),
        table_(table),
        options_(std::move(options)),
        pins_(session) {}

  // Call it first. It leaves the table as it is.
  Status Begin();

  // Checks all of a Frame message before it changes anything. Only what depends on the stored
  // items, such as a fault in an expression, can stop it part of the way.
  Status Apply(std::string_view message);

  // Call it after the last frame. Only then does an overwrite change the table.
  Status Finish();

  // Skipped rows count.
  std::int64_t rows() const { return rows_; }
  std::int64_t frames() const { return frames_; }

 private:
  // For an overwrite, makes the table that takes the rows. `frame` is null if there is none.
  Status Stage(const FrameReader* frame);
  Status ApplyFrame(const FrameReader& frame);

  Call& call_;
  store::Session& session_;
  PathView table_;
  WriteOptions options_;
  std::unique_ptr<table::Overwrite> overwrite_;
  TableBefore before_;
  store::Pins pins_;
  std::int64_t rows_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace sheaf::frames

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frames/call.h"
#include "frames/frame_reader.h"
#include "model/path.h"
#include "store/store.h"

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
  // Changes nothing. It refers to `session`, `table` and `call`, which it tells of a change.
  static Result<TableWrite> Begin(Call& call, store::Session& session, PathView table,
                                  WriteOptions options);

  // Checks all of a Frame message before it changes anything. Only what depends on the stored
  // items, such as a fault in an expression, can stop it part of the way.
  Status Apply(std::string_view message);

  // Skipped rows count.
  std::int64_t rows() const { return rows_; }
  std::int64_t frames() const { return frames_; }

 private:
  TableWrite(Call& call, store::Session& session, PathView table, WriteOptions options)
      : call_(call), session_(session), table_(table), options_(std::move(options)) {}

  Status ApplyFrame(const FrameReader& frame);

  Call& call_;
  store::Session& session_;
  PathView table_;
  WriteOptions options_;
  std::int64_t rows_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace sheaf::frames

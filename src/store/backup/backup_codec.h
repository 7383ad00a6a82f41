#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "model/path.h"
#include "store/backup/backup_format.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// What a backup's frames hold: a header, and then rows, which are compressed frame by frame.
namespace sheaf::store {

struct BackupHeader {
  int format = 1;             // The store's mark.
  bool is_compressed = true;  // If so, its extents also come before its blocks.
  Nanos stamp = 0;            // When it was taken. It lies above every mtime.
  Nanos settled = 0;          // It has every change up to this stamp.
  Path table;                 // Empty for a backup of the whole store.
  std::uint64_t table_id = 0;

  bool is_of_table() const { return !table.view().empty(); }
  static Result<BackupHeader> Decode(std::string_view content);
};

// The entries of a named table's indexes depend on its schema, whose file may come after the items.
// So a backup also has the schemas of such tables in *schema rows*, which no store has.
std::string SchemaRowKey(std::uint64_t directory);
// 0 unless it is the key of one.
std::uint64_t DirectoryOfSchemaRow(std::string_view key);

// Appends a backup to a string, a frame at a time. A thread of its own compresses the last few.
class BackupEncoder {
 public:
  BackupEncoder();

  void Start(std::string& out, const BackupHeader& header);
  void AddRow(std::string& out, std::string_view key, std::string_view value);
  void End(std::string& out);
  // In place of `End`.
  void BreakOff(std::string& out, std::string_view cause);

 private:
  void Flush();
  void Collect(std::string& out, std::size_t frames_left);

  std::shared_ptr<ZSTD_CCtx_s> context_;
  FrameWriter frames_;
  std::string rows_;
  std::size_t row_count_ = 0;
  std::deque<std::future<std::string>> compressed_;
  ThreadPool compressor_{1};
};

// Reads a backup as its bytes arrive, in a few times kLargestFrameBytes of memory whatever they
// are. Every failure is kInvalidArgument.
class BackupDecoder {
 public:
  struct Row {
    std::string_view key;  // It has a group, and is an ordinary row's.
    std::string_view value;
  };

  BackupDecoder();

  // As FrameParser's.
  Result<std::optional<FrameKind>> Take(std::string_view& input);
  Status Finish() const { return frames_.Finish(); }

  const BackupHeader& header() const { return header_; }
  // Those of the frame that was just taken.
  const std::vector<Row>& rows() const { return rows_; }

 private:
  Status DecodeRows(std::string_view content);

  std::shared_ptr<ZSTD_DCtx_s> context_;
  FrameParser frames_;
  BackupHeader header_;
  std::string plain_;
  std::vector<Row> rows_;
};

}  // namespace sheaf::store

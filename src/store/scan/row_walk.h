#pragma once

#include <string>

#include "store/scan/scan_plan.h"

namespace sheaf::store {

// Where a page ended: its last item, and how many items of that group have been returned.
struct ScanPosition {
  std::uint64_t table = 0;
  std::string position;
  std::uint64_t taken_from_group = 0;
  // Whether a walk starts on the position, because the item that had it was another directory's.
  bool is_inclusive = false;
};

// Follows a plan through the rows of one table, or of several in turn, feeding one sink.
class RowWalk {
 public:
  RowWalk(engine::Reader& reader, const Session& session, Nanos now, const ScanPlan& plan,
          const ScanSpec& spec, ItemSink sink)
      : reader_(reader), session_(session), now_(now), plan_(plan), spec_(spec), sink_(sink) {}

  // From now on they are neither offered to the sink nor counted in their group.
  void SkipSchemaFiles() { skips_schema_files_ = true; }

  // Starts just past `resume` if that is in this table.
  Status Walk(std::uint64_t table, const ScanPosition& resume = {});

  // Whether the sink had enough while a live row was left. `last` then says where to resume.
  bool cut() const { return cut_; }
  const ScanPosition& last() const { return last_; }
  std::uint64_t rows_read() const { return rows_read_; }
  // A measure of its work: the rows' bytes, and some more for each row.
  std::size_t bytes_read() const { return bytes_read_; }

 private:
  Status WalkRange(engine::KeyRange range);
  void EnterGroup(std::string_view group);
  // Moves the cursor on and returns true, unless the plan wants the row that it is on.
  bool SkipUnwanted(engine::Cursor& cursor);
  void SkipGroup(engine::Cursor& cursor);
  Status Offer(std::string_view key, std::string_view row);

  engine::Reader& reader_;
  const Session& session_;
  const Nanos now_;
  const ScanPlan& plan_;
  const ScanSpec& spec_;
  const ItemSink sink_;
  bool skips_schema_files_ = false;

  std::string group_;  // As it starts a key.
  bool group_admitted_ = false;
  std::uint64_t taken_from_group_ = 0;

  ItemView item_;
  std::string name_;
  std::string long_record_;

  std::uint64_t rows_read_ = 0;
  std::size_t bytes_read_ = 0;
  bool sink_is_full_ = false;
  bool cut_ = false;
  ScanPosition last_;
};

}  // namespace sheaf::store

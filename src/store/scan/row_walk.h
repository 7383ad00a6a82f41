#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "store/keys/key_attributes.h"
#include "store/scan/group_counts.h"
#include "store/scan/scan_plan.h"

namespace sheaf::store {

// Where a scan goes on.
struct ScanResume {
  std::uint64_t table = 0;
  Position position;
  GroupCounts taken;  // Under a limit for each group.
  // Whether the row at `position` is still to be examined.
  bool is_inclusive = false;
};

struct WalkOptions {
  Nanos now = 0;
  // None for a walk in a transaction, whose own limits apply.
  std::optional<ScanBudget> budget;
  // They are then neither offered to the sink nor counted in their group.
  bool skips_schema_files = false;
  // Items then come without their names, which is quicker. It is for a walk without a filter.
  bool skips_names = false;
  // It then fails with kRestart where it would wait for memory.
  bool holds_groups = false;
  // If the reader fails with kStorage after a row, as one does whose snapshot is gone, the walk is
  // cut there instead. That costs a little for each row.
  bool outlives_reader = false;
};

// Follows a plan through the rows of one table, or of several in turn, feeding one sink.
class RowWalk {
 public:
  RowWalk(engine::Reader& reader, Session& session, const ScanPlan& plan, const ScanSpec& spec,
          const WalkOptions& options, ItemSink sink)
      : reader_(reader),
        session_(session),
        plan_(plan),
        spec_(spec),
        options_(options),
        sink_(sink) {}

  // Starts at `resume` if that is in the codec's table.
  Status Walk(const KeyCodec& codec, const ScanResume& resume = {});

  // Whether it stopped early: the sink had enough while a live row was left, or the budget ran out.
  // `rest` then says where to go on.
  bool cut() const { return cut_; }
  const ScanResume& rest() const { return rest_; }
  bool ran_out_of_budget() const { return cut_ && !sink_is_full_; }

  // For the sink: where its item lies, and how much of that the item's key takes.
  std::string_view position() const { return position_; }
  std::size_t key_bytes() const;

  std::uint64_t rows_read() const { return rows_read_; }
  // A measure of its work: the rows' bytes, and some more for each row.
  std::size_t bytes_read() const { return bytes_read_; }

 private:
  Status WalkRange(const KeyCodec& codec, engine::KeyRange range);
  bool IsBudgetSpent();
  void PauseAt(std::string_view key);
  void StartTable(const KeyCodec& codec);
  void EnterGroup(const KeyCodec& codec, std::string_view group);
  // Moves the cursor on and returns true, unless the plan wants the row that it is on.
  bool SkipUnwanted(engine::Cursor& cursor);
  void SkipGroup(engine::Cursor& cursor);
  Status Offer(const KeyCodec& codec, std::string_view key, std::string_view row);
  // Counts the item against the limit of its key, unless that is reached.
  bool TakeFromGroup();
  Status LoadLongRecord(std::string_view key, std::string_view row);

  engine::Reader& reader_;
  Session& session_;
  const ScanPlan& plan_;
  const ScanSpec& spec_;
  const WalkOptions options_;
  const ItemSink sink_;

  std::string group_;            // As it starts a key.
  bool group_admitted_ = false;  // It may hold more that is wanted.
  GroupCounts taken_;

  // When a row gets the attributes that its place gives it: the later, the fewer rows need them.
  enum class Completion : std::uint8_t { kNever, kBeforeFilter, kAfterFilter };
  Completion completion_ = Completion::kNever;
  bool by_whole_key_ = false;
  KeyAttributes keys_;

  std::string_view position_;
  ItemView item_;
  NameBuffer name_;
  std::string long_record_;

  std::uint64_t rows_read_ = 0;
  std::size_t bytes_read_ = 0;
  // The budget is looked at only when one of these is reached.
  std::uint64_t next_check_rows_ = 0;
  std::size_t most_bytes_ = SIZE_MAX;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::chrono::steady_clock::time_point next_yield_;
  bool sink_is_full_ = false;
  bool cut_ = false;
  ScanResume rest_;
};

}  // namespace sheaf::store

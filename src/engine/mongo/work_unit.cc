#include "engine/mongo/work_unit.h"

#include <algorithm>

namespace sheaf::engine::mongo {
namespace {

class FailedCursor final : public Cursor {
 public:
  Status status() const override { return Fail(Code::kRestart); }
  void Next() override {}
  void SkipTo(std::string_view) override {}
};

class Rehearsal final : public Transaction {
 public:
  explicit Rehearsal(WorkUnit& unit) : unit_(unit) {}

  Result<bool> Get(std::string_view key, std::string&) override {
    Want(key);
    return Fail(Code::kRestart);
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    for (std::size_t i = 0; i < count; ++i) {
      if (const std::string_view key = key_at(i); !key.empty()) Want(key);
    }
    return {};
  }

  std::unique_ptr<Cursor> Scan(KeyRange range, Direction) override {
    ++unit_.scans;
    unit_.reads_outside |= !unit_.Names(GroupOf(range.begin));
    return RestartingCursor();
  }

  void Put(std::string_view, std::string_view) override {}
  void Delete(std::string_view) override {}
  Status KeepImage(std::string_view, std::string_view) override { return {}; }
  Result<Nanos> Stamp(Nanos) override { return Fail(Code::kRestart); }
  void Announce(const Topic&) override {}

 private:
  void Want(std::string_view key) {
    unit_.first_reads.emplace(key);
    unit_.reads_outside |= !unit_.Names(GroupOf(key));
  }

  WorkUnit& unit_;
};

}  // namespace

bool WorkUnit::Names(std::string_view group) const {
  return std::ranges::binary_search(groups, group);
}

void Rehearse(WorkUnit& unit) {
  unit.first_reads.clear();
  unit.scans = 0;
  Rehearsal rehearsal(unit);
  for (Request* request : unit.requests) std::ignore = request->body(rehearsal);
}

std::unique_ptr<Cursor> RestartingCursor() { return std::make_unique<FailedCursor>(); }

}  // namespace sheaf::engine::mongo

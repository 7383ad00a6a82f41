// Random writes and scans, against a map.

#include <algorithm>
#include <map>
#include <random>

#include "store/keys/keys.h"
#include "store/scan/listing.h"
#include "store/scan/regions.h"
#include "store/scan/table_scan.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

using Row = std::pair<std::string, std::int64_t>;
using Rows = std::vector<Row>;

class ModelTest : public StoreTest {
 protected:
  std::size_t Below(std::size_t limit) { return random_() % limit; }
  std::string Pick(std::initializer_list<const char*> texts) {
    return texts.begin()[Below(texts.size())];
  }
  std::string AnyGroup() { return Pick({"a", "a-", "ab", "b", "c", "d", "e", "f", "g", "é"}); }
  std::string AnySortingKey() { return Pick({"", "1", "1.", "1.5", "10", "2", "x", "é"}); }
  std::string AnyName() { return AnyGroup() + (Below(8) == 0 ? "" : "." + AnySortingKey()); }

  void ChangeSomething(std::int64_t number) {
    const std::string name = AnyName();
    switch (Below(8)) {
      case 0:
        Must(WriteItem(session(), At("t/" + name), {.kind = Write::Kind::kDelete}));
        model_.erase(name);
        break;
      case 1: {
        const std::string to = AnyName();
        auto moved = model_.extract(name);
        ASSERT_EQ(RenameItem(session(), At("t/" + name), At("t/" + to), true).has_value(),
                  !moved.empty());
        if (moved) model_[to] = moved.mapped();
        break;
      }
      case 2:
        PutNumber(session(), "t/" + name, number, /*time_to_live=*/1);
        clock.Move(1);
        model_.erase(name);
        break;
      default: PutNumber(session(), "t/" + name, model_[name] = number);
    }
  }

  // In pages of a random size and budget.
  Rows ScanAll(ScanSpec spec) {
    Rows rows;
    std::string marker;
    do {
      spec.marker = marker;
      spec.budget.rows = 1 + Below(20);
      const std::size_t page_end = rows.size() + 1 + Below(12);
      const ScanPage page = Must(Scan(session(), At("t"), spec, [&](const ItemView& item) {
        rows.emplace_back(item.name, NumberIn(item));
        return rows.size() < page_end;
      }));
      EXPECT_LE(page.rows_read, spec.budget.rows);
      marker = page.next_marker;
    } while (!marker.empty());
    return rows;
  }

  // The rows that are `wanted`, in the order of their keys.
  Rows Expected(const std::function<bool(const Row&)>& wanted) {
    Rows rows;
    std::ranges::copy_if(model_, std::back_inserter(rows), wanted);
    std::ranges::sort(rows, {}, [](const Row& row) {
      const std::string group(SplitName(row.first).sharding_key);
      return std::tuple(SliceOf(group), group + '.', row.first);
    });
    return rows;
  }

  void CheckRangeScan() {
    const std::string key = AnyGroup() + (Below(4) == 0 ? ".1" : "");
    const std::string start = AnySortingKey();
    const std::string end = AnySortingKey();
    const bool reverse = Below(2) == 0;
    Rows expected = Expected([&](const Row& row) {
      if (row.first != key && !row.first.starts_with(key + '.')) return false;
      const std::string rest = row.first.substr(std::min(key.size() + 1, row.first.size()));
      return start <= rest && (end.empty() || rest < end);
    });
    if (reverse) std::ranges::reverse(expected);
    EXPECT_EQ(ScanAll({.sharding_key = Value::String(key),
                       .sort_start = Value::String(start),
                       .sort_end = Value::String(end),
                       .reverse = reverse}),
              expected);
  }

  void CheckSkippingScan() {
    const std::string groups[] = {AnyGroup(), AnyGroup()};
    const std::string bound = AnySortingKey();
    const bool names_groups = Below(2) == 0;
    const bool above = Below(2) == 0;
    const std::string text = fmt::format(
        "__sharding_key != 'b' and __sharding_key in ('{}', '{}', 'b') "
        "and __sorting_key {} '{}' and v > 50",
        groups[0], groups[1], above ? ">" : "<=", bound);
    expr::Condition filter;
    Must(filter.Parse(std::string_view(text).substr(names_groups ? 0 : text.find("__sorting"))));
    const ScanSpec spec{.filter = &filter, .reverse = Below(2) == 0, .limit_per_group = Below(3)};

    Rows expected = Expected([&](const Row& row) {
      const std::string_view group = SplitName(row.first).sharding_key;
      return (!names_groups || (group != "b" && (group == groups[0] || group == groups[1]))) &&
             (SplitName(row.first).sorting_key.value_or("") > bound) == above && row.second > 50;
    });
    if (spec.reverse) std::ranges::reverse(expected);
    std::map<std::string, std::uint64_t> taken;
    std::erase_if(expected, [&](const Row& row) {
      return spec.limit_per_group != 0 &&
             ++taken[std::string(SplitName(row.first).sharding_key)] > spec.limit_per_group;
    });
    EXPECT_EQ(ScanAll(spec), expected) << text;
  }

  void CheckSegmentsAndRegions() {
    const Rows all = Expected([](const Row&) { return true; });
    Rows joined;
    const std::uint32_t total = 1 + Below(70);
    for (std::uint32_t segment = 0; segment < total; ++segment) {
      std::ranges::copy(ScanAll({.segment = segment, .total_segments = total}),
                        std::back_inserter(joined));
    }
    EXPECT_EQ(joined, all);

    joined.clear();
    Must(SplitRegion(session(), At("t"), Value::String(AnyGroup())));
    for (const Region& region : Must(DescribeTable(session(), At("t"))).regions) {
      const Rows rows = ScanAll({.region_start = region.start, .region_end = region.end});
      if (!rows.empty() && !joined.empty()) {
        EXPECT_NE(SplitName(rows.front().first).sharding_key,
                  SplitName(joined.back().first).sharding_key);
      }
      joined.insert(joined.end(), rows.begin(), rows.end());
    }
    EXPECT_EQ(joined, all);
  }

  void CheckListing() {
    std::map<std::string, std::int64_t> listed;
    Must(List(session(), At("t"), {}, [&](const ListEntry& entry) {
      return listed.emplace(entry.name, model_.at(std::string(entry.name))).second;
    }));
    EXPECT_EQ(listed, model_);
  }

  std::mt19937 random_{1};
  std::map<std::string, std::int64_t> model_;
};

TEST_F(ModelTest, EveryKindOfScanAgreesWithAMap) {
  PutNumber(session(), "t/a", model_["a"] = 0);
  for (int step = 0; step < 1000 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    if (step % 300 == 299) Reopen();
    ChangeSomething(Below(200));
    CheckRangeScan();
    CheckSkippingScan();
    if (step % 25 != 0) continue;
    CheckSegmentsAndRegions();
    CheckListing();
  }
}

TEST_F(ModelTest, AScanOfPartitionsGivesTheSameRowsWhateverItsBudget) {
  for (int i = 0; i < 200; ++i) {
    PutNumber(session(), fmt::format("t/p={}/{}", Below(4), AnyName()), Below(200));
  }
  expr::Condition filter;
  Must(filter.Parse("v > 120"));
  const auto read_all = [&](ScanSpec spec, bool in_steps) {
    std::vector<std::string> rows;
    std::string marker;
    do {
      spec.marker = marker;
      if (in_steps) spec.budget.rows = 1 + Below(10);
      const TablePage page = Must(ScanTable(session(), At("t"), spec, in_steps ? Below(6) : 0,
                                            [](const ItemView& item, std::string_view partition) {
                                              return fmt::format("{}/{}", partition, item.name);
                                            }));
      rows.insert(rows.end(), page.rows.begin(), page.rows.end());
      marker = page.next_marker;
    } while (!marker.empty());
    return rows;
  };
  for (int step = 0; step < 100; ++step) {
    const std::string key = AnyGroup();
    ScanSpec spec{.filter = Below(2) == 0 ? &filter : nullptr, .limit_per_group = Below(4)};
    if (Below(3) == 0) spec.sharding_key = Value::String(key);
    spec.reverse = (spec.sharding_key || spec.limit_per_group != 0) && Below(2) == 0;
    ASSERT_EQ(read_all(spec, true), read_all(spec, false)) << step;
  }
}

}  // namespace
}  // namespace sheaf::store

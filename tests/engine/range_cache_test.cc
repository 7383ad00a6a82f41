// Scans that repeat are served from the range cache, and must never show what it used to hold.

#include "engine/rocks/range_cache.h"

#include <deque>
#include <random>

#include "tests/engine/fixture.h"

namespace sheaf::engine::rocks {
namespace {

using RepeatedScanTest = EngineTest;

std::string NumberedRow(std::size_t number) {
  return fmt::format("g{:02}.{:02}", number / 50, number % 50);
}

TEST_F(RepeatedScanTest, SnapshotsOfEveryAgeAgreeWithAMap) {
  constexpr std::size_t kRows = 500;
  using Table = std::map<std::string, std::string>;
  std::mt19937 random(1);
  // Few enough that scans come back to them.
  const auto bound = [&] { return Key(NumberedRow(random() % 11 * 47)); };
  Table table;
  std::deque<std::pair<std::unique_ptr<Reader>, Table>> views;
  for (std::size_t step = 0; step < 100; ++step) {
    std::vector<std::string> names(step == 0 ? kRows : random() % 3);
    for (std::string& name : names) name = NumberedRow(random() % kRows);
    const std::string value(step % 20 == 7 ? 40'000 : 300, static_cast<char>('a' + step % 26));
    const bool deletes = step % 3 == 2;
    Must(Transact(*session, names, [&](Transaction& transaction) {
      for (const std::string& name : names) {
        deletes ? transaction.Delete(Key(name)) : transaction.Put(Key(name), value);
        deletes ? void(table.erase(Key(name))) : void(table[Key(name)] = value);
      }
      return Status();
    }));
    if (step == 90) {
      Must(engine->DropRange({Key("g01."), AllKeys().end}));
      table.erase(table.lower_bound(Key("g01.")), table.end());
    }
    views.emplace_back(Must(session->Snapshot()), table);
    if (views.size() > 3) views.pop_front();

    for (int scan = 0; scan < 10; ++scan) {
      const auto& [reader, stored] = views[random() % views.size()];
      const KeyRange range{bound(), bound()};
      const bool forward = random() % 2 == 0;
      std::deque<std::pair<std::string_view, std::string_view>> expected;
      for (const auto& row : stored) {
        if (range.Contains(row.first))
          expected.emplace(forward ? expected.end() : expected.begin(), row);
      }
      const auto cursor = reader->Scan(range, forward ? Direction::kForward : Direction::kReverse);
      while (!expected.empty() && random() % 300 != 0) {
        ASSERT_TRUE(cursor->valid() && cursor->key() == expected.front().first) << step;
        ASSERT_TRUE(cursor->value() == expected.front().second) << step;
        if (random() % 100 != 0) {
          cursor->Next();
          expected.pop_front();
          continue;
        }
        const std::string target = bound();
        cursor->SkipTo(target);
        std::erase_if(expected, [&](const auto& row) { return (row.first < target) == forward; });
      }
      ASSERT_EQ(cursor->valid(), !expected.empty()) << step;
    }
  }
}

TEST_F(RepeatedScanTest, ConcurrentScansSeeEachCommitWhole) {
  // Far enough apart to lie in different runs.
  const std::vector<std::string> ends = {"a.", "c."};
  for (int i = 0; i < 4; ++i) Put(*session, fmt::format("b.{}", i), std::string(20'000, 'x'));
  for (const std::string& name : ends) Put(*session, name, "0");
  std::atomic<int> committed = 0;
  InParallel(3, [&](int thread) {
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    for (int step = 1; step <= 200; ++step) {
      const int least = committed;
      const Rows rows = Drain(*Must(own->Snapshot())->Scan(AllKeys(), Direction::kForward));
      EXPECT_EQ(rows.front().second, rows.back().second);
      EXPECT_GE(std::stoi(rows.front().second), least);
      if (thread != 0) continue;
      Must(Transact(*own, ends, [&](Transaction& transaction) {
        for (const std::string& name : ends) transaction.Put(Key(name), std::to_string(step));
        return Status();
      }));
      committed = step;
    }
  });
}

class RangeCacheTest : public testing::Test {
 protected:
  static constexpr std::size_t kBudget = 100'000;

  // Whether the cache then has it.
  bool Offer(const KeyRange& range, Ticket as_of, std::size_t bytes = 1) {
    rocks::Run run{range, as_of};
    run.Add(range.begin, std::string(bytes, 'x'));
    ranges.Offer(run);
    return Holds(range.begin, as_of);
  }

  bool Holds(std::string_view key, Ticket snapshot) {
    std::string gap_end = "z";
    return ranges.Find(key, snapshot, gap_end) != nullptr;
  }

  static PendingWrites WriteOf(std::string_view key) {
    PendingWrites writes;
    RecordWrite(writes, key, "", /*deletes=*/false);
    return writes;
  }

  RowCache rows{2 * kBudget};
  RangeCache ranges{kBudget, rows};
};

TEST_F(RangeCacheTest, ARunIsRefusedWhileAWriteToItIsUnderWayOrNewer) {
  EXPECT_TRUE(Offer({"a", "c"}, 5));
  EXPECT_FALSE(Holds("b", 4));
  {
    const PendingWrites writes = WriteOf("b");
    RangeCache::Change change(ranges, writes);
    EXPECT_FALSE(Holds("b", 6));
    EXPECT_FALSE(Offer({"a", "c"}, 5));
    EXPECT_TRUE(Offer({"c", "d"}, 5));
    change.Done(6);
  }
  EXPECT_FALSE(Offer({"a", "c"}, 5));
  EXPECT_TRUE(Offer({"a", "c"}, 6));
}

TEST_F(RangeCacheTest, ARunOlderThanTheWritesThatAreRememberedIsRefused) {
  for (Ticket ticket = 1; ticket < 2000; ++ticket) {
    const PendingWrites writes = WriteOf(ticket == 10 ? "b" : "x");
    RangeCache::Change(ranges, writes).Done(ticket);
  }
  EXPECT_FALSE(Offer({"a", "c"}, 9));
  EXPECT_TRUE(Offer({"a", "c"}, 1990));
}

TEST_F(RangeCacheTest, AWriteGivesTheRoomOfItsRunBackToSingleRows) {
  const auto rows_that_fit = [&] {
    constexpr std::size_t kRowBytes = 200;
    constexpr std::size_t kRows = 4 * kBudget / kRowBytes;
    std::string value(kRowBytes, 'x');
    for (std::size_t row = 0; row < kRows; ++row) rows.Put(std::to_string(row), value);
    int held = 0;
    for (std::size_t row = 0; row < kRows; ++row) held += rows.Get(std::to_string(row), value);
    return held;
  };
  const int at_first = rows_that_fit();
  ASSERT_TRUE(Offer({"a", "c"}, 1, kBudget * 3 / 4));
  EXPECT_LT(rows_that_fit(), at_first * 3 / 4);
  const PendingWrites writes = WriteOf("b");
  RangeCache::Change(ranges, writes).Done(2);
  EXPECT_GT(rows_that_fit(), at_first * 9 / 10);
}

TEST_F(RangeCacheTest, ItKeepsToItsBudget) {
  const auto range = [](int i) { return KeyRange::Prefixed(fmt::format("k{:03}", i)); };
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(Offer(range(i), 1, kBudget / 10));
  int held = 0;
  for (int i = 0; i < 100; ++i) held += Holds(range(i).begin, 1);
  EXPECT_THAT(held, testing::AllOf(testing::Ge(5), testing::Le(10)));
}

TEST_F(RangeCacheTest, ScansOfALargerTableFindAShareOfItAndAnotherTableStillGetsIn) {
  constexpr int kRunsThatFit = 70;
  const auto hits_in_last_scan = [&](char table, int runs, int scans) {
    int hits = 0;
    for (int step = 0; step < runs * scans; ++step) {
      const KeyRange range = KeyRange::Prefixed(fmt::format("{}{:03}", table, step % runs));
      if (step % runs == 0) hits = 0;
      if (Holds(range.begin, 1)) {
        ++hits;
      } else if (ranges.Wants(range.begin)) {
        Offer(range, 1, 1000);
      }
    }
    return hits;
  };
  EXPECT_GT(hits_in_last_scan('a', 4 * kRunsThatFit, 10), kRunsThatFit * 2 / 3);
  EXPECT_GT(hits_in_last_scan('b', 20, 60), 15);
}

class CompressedRunsTest : public RangeCacheTest {
 protected:
  static constexpr int kRows = 20;

  static KeyRange RangeOf(int run) { return KeyRange::Prefixed(fmt::format("k{:03}", run)); }

  // About a tenth of the budget.
  static rocks::Run RunOf(int number, bool is_random = false) {
    std::mt19937 random(number);
    rocks::Run run{RangeOf(number), 1};
    for (int row = 0; row < kRows; ++row) {
      std::string value(row * 40, 'x');
      if (is_random) std::ranges::generate(value, [&] { return static_cast<char>(random()); });
      run.Add(fmt::format("{}.{:02}", run.range.begin, row), value);
    }
    return run;
  }

  std::shared_ptr<const rocks::Run> Find(int run, Reach reach = Reach::kManyGroups) {
    std::string gap_end = "z";
    return ranges.Find(RangeOf(run).begin, 1, gap_end, reach);
  }

  // Each reading of a compressed run makes a copy.
  bool IsCompressed(int run) { return Find(run) != Find(run); }

  void Fill(int first, int end) {
    for (int run = first; run < end; ++run) ranges.Offer(RunOf(run), Reach::kManyGroups);
  }
};

TEST_F(CompressedRunsTest, AScanOfManyGroupsGetsMoreThanTheBudgetBackUntilAWrite) {
  Fill(0, 5);
  EXPECT_FALSE(IsCompressed(0));
  Fill(5, 60);
  EXPECT_TRUE(IsCompressed(0));
  for (int run = 0; run < 60; ++run) {
    std::string gap_begin;
    const auto below = ranges.FindBelow(RangeOf(run).end, 1, gap_begin, Reach::kManyGroups);
    for (const auto& found : {Find(run), below}) {
      ASSERT_NE(found, nullptr) << run;
      EXPECT_TRUE(found->bytes == RunOf(run).bytes && found->starts == RunOf(run).starts) << run;
    }
  }
  for (const int run : {0, 59}) {
    const PendingWrites writes = WriteOf(RangeOf(run).begin);
    RangeCache::Change(ranges, writes).Done(2);
    EXPECT_EQ(Find(run), nullptr);
  }
}

TEST_F(CompressedRunsTest, WhatScansOfOneGroupUseStaysOrBecomesUncompressed) {
  ranges.Offer(RunOf(0), Reach::kOneGroup);
  Fill(1, 3);
  Find(1, Reach::kOneGroup);
  Fill(3, 40);
  EXPECT_FALSE(IsCompressed(0) || IsCompressed(1));
  ASSERT_TRUE(IsCompressed(2));
  for (int scan = 0; scan < 2; ++scan) Find(2, Reach::kOneGroup);
  EXPECT_FALSE(IsCompressed(2));
}

TEST_F(CompressedRunsTest, RowsThatDoNotCompressFillTheCache) {
  for (int run = 0; run < 30; ++run) ranges.Offer(RunOf(run, true), Reach::kManyGroups);
  int held = 0;
  for (int run = 0; run < 30; ++run) held += Find(run) != nullptr;
  EXPECT_THAT(held, testing::AllOf(testing::Ge(5), testing::Le(12)));
  EXPECT_FALSE(IsCompressed(29));
}

TEST_F(CompressedRunsTest, NoRunOutlivesAWriteWhileOthersCompressIt) {
  constexpr int kRuns = 40;
  InParallel(3, [&](int thread) {
    for (int step = 0; step < 300; ++step) {
      const int run = step % kRuns;
      if (thread == 0) {
        const PendingWrites writes = WriteOf(RangeOf(run).begin);
        const RangeCache::Change change(ranges, writes);
        std::this_thread::yield();
        EXPECT_EQ(Find(run), nullptr);
      } else if (!Find(run, thread == 1 && run % 8 == 0 ? Reach::kOneGroup : Reach::kManyGroups)) {
        Fill(run, run + 1);
      }
    }
  });
}

}  // namespace
}  // namespace sheaf::engine::rocks

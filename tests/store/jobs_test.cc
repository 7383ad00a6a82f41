// Background work costs what it removes, and misses nothing.

#include <map>
#include <random>

#include "store/catalog/directories.h"
#include "store/files/files.h"
#include "store/jobs/expiry_schedule.h"
#include "store/keys/catalog_keys.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

class JobsTest : public StoreTest {
 protected:
  JobsTest() {
    region_bytes = limits::kGiB;
    Reopen();
    RunJobs();
  }

  void Fill(std::string_view table, int rows, std::optional<std::int64_t> time_to_live = {}) {
    std::vector<std::string> names(rows);
    std::vector<NamedWrite> writes;
    for (std::string& name : names) {
      name = std::to_string(writes.size());
      writes.push_back({name, {.time_to_live = time_to_live}});
    }
    Must(WriteBatch(session(), At(table), writes));
  }

  std::uint64_t BytesOfItems() {
    return Must(store().engine().EstimateBytes(RangeOf(Space::kItems)));
  }
};

TEST_F(JobsTest, ASweepReadsOnlyWhatExpires) {
  Fill("t", 5000);
  for (int i = 0; i < 3; ++i) PutNumber(session(), fmt::format("t/brief{}", i), i, 10 * (i + 1));
  EXPECT_EQ(RunJobs(), 0);
  for (std::size_t left = 3; left-- > 0;) {
    clock.Move(10);
    EXPECT_EQ(RunJobs(), 1);
    EXPECT_EQ(RowsIn(Space::kItems), 5000 + left);
  }
}

TEST_F(JobsTest, AfterAStartOneSurveyReadsTheExpiringTablesAndNoSweepReadsThemAgain) {
  Fill("plain", 1000);
  Fill("t", 2000);
  PutNumber(session(), "t/brief", 0, /*time_to_live=*/10);
  Reopen();
  EXPECT_EQ(RunJobs(), 2001);
  clock.Move(10);
  EXPECT_EQ(RunJobs(), 1);
  EXPECT_EQ(RowsIn(Space::kItems), 3000);
  clock.Move(100'000);
  EXPECT_EQ(RunJobs(), 0);
}

TEST_F(JobsTest, ASurveyThatResumesFromItsCheckpointAlsoReadsWhatLiesBefore) {
  for (const char* table : {"a", "b", "c"}) Fill(table, 100, /*time_to_live=*/10);
  const std::string middle =
      Position::StartOfSlice(30).KeyIn(Must(GetTable(session(), At("b"))).id);
  const std::size_t meta_rows = RowsIn(Space::kMeta);
  Must(session().engine().Transact({}, [&](engine::Transaction& transaction) {
    transaction.Put(Group(Space::kMeta, 0, kJobsLabel) + "survey", middle);
    return Status();
  }));
  Reopen();
  clock.Move(10);
  EXPECT_EQ(RunJobs(), 300);
  EXPECT_EQ(RowsIn(Space::kItems), 0);
  EXPECT_EQ(RowsIn(Space::kMeta), meta_rows);
}

TEST_F(JobsTest, MoreExpiringWritesThanTheBacklogHoldsAreAllSwept) {
  Fill("t", 20'000, /*time_to_live=*/10);
  clock.Move(10);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kItems), 0);
}

TEST_F(JobsTest, WhateverIsRewrittenAndHoweverOftenItRestartsJustTheExpiredItemsGo) {
  std::mt19937 random(1);
  std::map<std::string, std::int64_t> expiries;
  std::int64_t now = 0;
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 40; ++i) {
      const std::string path = fmt::format("t{}/{}", random() % 3, random() % 100);
      const std::int64_t seconds = random() % 4 * (random() % 20'000);
      PutNumber(session(), path, i, seconds);
      expiries[path] = seconds == 0 ? INT64_MAX : now + seconds;
    }
    if (round % 10 == 9) Reopen();
    RunJobs();
    now += 5000;
    clock.Move(5000);
    RunJobs();
    const auto count_after = [&](std::int64_t time) {
      return std::ranges::count_if(expiries, [&](const auto& item) { return item.second > time; });
    };
    ASSERT_GE(RowsIn(Space::kItems), count_after(now)) << round;
    ASSERT_LE(RowsIn(Space::kItems), count_after(now - 3600)) << round;
  }
}

TEST_F(JobsTest, ADroppedTreeAndItsFilesWaitOnlyOnce) {
  const std::size_t rows = StoredRows();
  PutNumber(session(), "t/a=1/b=2/k", 0);
  Must(Upload(store()).Commit(session(), At("t/a=1/b=2/f"), std::string(2 * kBlockBytes, 'x'), {}));
  Must(DropDirectory(session(), At("t")));
  clock.Move(store().options().keep_dropped.count() - 1);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kItems), 2);
  clock.Move(2);
  RunJobs();
  clock.Move(1);
  RunJobs();
  clock.Move(1);
  RunJobs();
  // The container's counter of directories stays.
  EXPECT_EQ(StoredRows(), rows + 1);
}

TEST_F(JobsTest, TheSpaceOfDeletedItemsReturns) {
  std::mt19937 random(1);
  std::string noise(100 * limits::kKiB, '\0');
  for (int i = 0; i < 30; ++i) {
    std::ranges::generate(noise, std::ref(random));
    const Attribute attribute{"v", Value::Blob(noise)};
    Must(WriteItem(session(), At(fmt::format("t/{}", i)), {.attributes = {&attribute, 1}}));
  }
  Reopen();
  for (int i = 0; i < 30; ++i) {
    Must(WriteItem(session(), At(fmt::format("t/{}", i)), {.kind = Write::Kind::kDelete}));
  }
  RunJobs();
  EXPECT_GT(BytesOfItems(), 2 * limits::kMiB) << "a run of deletes is left to end";
  RunJobs();
  EXPECT_EQ(BytesOfItems(), 0);
}

TEST(ExpiryScheduleTest, ItsSizeIsBoundedAndNoKeyComesDueLate) {
  constexpr int kKeys = 70'000;
  const auto key = [](int i) { return Group(Space::kItems, 1 + i % 2, fmt::format("{:06}", i)); };
  const auto due = [](int i) { return (1 + i % 1000) * kNanosPerSecond; };
  ExpirySchedule schedule;
  for (int i = 0; i < kKeys; ++i) schedule.Add({due(i), {key(i)}, /*is_one_write=*/true}, 0);
  EXPECT_LT(schedule.size(), 40'000);

  const Nanos now = 10 * kNanosPerSecond;
  const std::vector<DueRange> taken = schedule.TakeDue(now);
  for (int i = 0; i < kKeys; ++i) {
    if (due(i) > now) continue;
    const auto next = std::ranges::upper_bound(
        taken, key(i), {}, [](const DueRange& range) { return range.keys.begin; });
    ASSERT_NE(next, taken.begin()) << i;
    ASSERT_TRUE(next[-1].keys.begin == key(i) || next[-1].keys.Contains(key(i))) << i;
  }
}

}  // namespace
}  // namespace sheaf::store

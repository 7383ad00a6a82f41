// Streams keep their records for the retention period, and no longer.

#include "store/streams/streams.h"

#include <random>

#include "store/catalog/directories.h"
#include "store/check/check.h"
#include "store/streams/append.h"
#include "store/streams/shard_reader.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

class RetentionTest : public StoreTest {
 protected:
  static constexpr std::int64_t kHour = 3600;

  RetentionTest() {
    RunJobs();
    Must(CreateStream(session(), stream_, {.shards = 1, .retention_hours = 1}));
  }

  // Returns the last one's number.
  std::uint64_t Append(std::int64_t shard, std::size_t count = 1) {
    const std::vector<NewRecord> records(count, {{"data"}, shard});
    return Must(AppendRecords(session(), stream_, records)).back().sequence;
  }

  std::vector<std::uint64_t> Kept(std::int64_t shard) {
    std::vector<std::uint64_t> numbers;
    const std::string start = Must(SeekShard(session(), {stream_, shard}, {}));
    Must(ReadRecords(session(), {stream_, shard}, start, UINT64_MAX,
                     [&](const StreamRecord& record) {
                       numbers.push_back(record.sequence);
                       return Result<bool>(true);
                     }));
    return numbers;
  }

  void Pass(std::int64_t seconds) {
    for (; seconds > 0; seconds -= 60) {
      clock.Move(60);
      RunJobs();
    }
  }

  void ExpectWhole() {
    Must(Check(*Must(session().engine().Snapshot()), nullptr, [](const Finding& finding) {
      ADD_FAILURE() << finding.part << ": " << finding.problem;
    }));
  }

  const Path stream_ = At("s");
};

TEST_F(RetentionTest, AnIdleShardLosesItsRecordsAndKeepsItsAttributesAndNumbering) {
  Append(0, 1000);
  PutNumber(session(), "s/0", 7);
  const Nanos mtime = Must(GetItem(session(), At("s/0")))->header.mtime;
  Pass(kHour - 60);
  EXPECT_EQ(Kept(0).size(), 1000);
  Pass(600);
  EXPECT_THAT(Kept(0), testing::IsEmpty());
  EXPECT_EQ(RowsIn(Space::kRecords) + RowsIn(Space::kGarbage), 0);
  EXPECT_EQ(Must(GetItem(session(), At("s/0")))->header.mtime, mtime);
  EXPECT_EQ(Append(0), 1001);
  EXPECT_THAT(Kept(0), testing::ElementsAre(1001));
  EXPECT_EQ(NumberIn(*Must(GetItem(session(), At("s/0")))), 7);
  ExpectWhole();
}

TEST_F(RetentionTest, EachRecordLastsThePeriodAndGoesWithinMinutesThroughGrowthAndRestarts) {
  std::mt19937 random(1);
  std::vector<std::vector<int>> arrivals(1);  // Each record's minute, by shard and number.
  for (int minute = 0; minute < 300; ++minute) {
    if (minute % 70 == 45) {
      arrivals.emplace_back();
      Must(GrowStream(session(), stream_, arrivals.size()));
    }
    if (minute == 170) Reopen();
    if (random() % 3 == 0) {
      const auto shard = static_cast<std::int64_t>(random() % arrivals.size());
      arrivals[shard].resize(Append(shard, 1 + random() % 300), minute);
    }
    Pass(60);
    for (std::int64_t shard = 0; shard < std::ssize(arrivals); ++shard) {
      if (arrivals[shard].empty()) continue;
      const auto younger_than = [&](int age) {
        return std::ranges::count_if(arrivals[shard], [&](int at) { return minute - at < age; });
      };
      const std::int64_t kept = std::ssize(Kept(shard));
      ASSERT_GE(kept, younger_than(59)) << minute;
      ASSERT_LE(kept, younger_than(65)) << minute;
    }
  }
  ExpectWhole();
}

TEST_F(RetentionTest, TrimmingPutsNothingBackIntoADroppedStream) {
  Append(0);
  Pass(kHour - 60);
  Must(DropStream(session(), stream_));
  Pass(kHour);
  EXPECT_EQ(RowsIn(Space::kItems) + RowsIn(Space::kRecords) + RowsIn(Space::kGarbage), 0);
}

TEST_F(RetentionTest, ArrivalsNeverFallWhenTheClockDoes) {
  Append(0);
  clock.Move(-kHour);
  Reopen();
  Append(0);
  ExpectWhole();
}

}  // namespace
}  // namespace sheaf::store

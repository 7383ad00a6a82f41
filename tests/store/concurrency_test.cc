#include "store/catalog/directories.h"
#include "store/catalog/renaming.h"
#include "store/jobs/job_runner.h"
#include "store/scan/regions.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

using namespace std::chrono_literals;
using ConcurrencyTest = StoreTest;

std::size_t CountRows(Session& session, std::string_view table, const ScanSpec& spec = {}) {
  std::size_t rows = 0;
  Must(Scan(session, At(table), spec, [&](const ItemView&) { return ++rows > 0; }));
  return rows;
}

TEST_F(ConcurrencyTest, WritersThatCreateOneTableLoseNoIncrement) {
  expr::Update increment;
  Must(increment.Parse("v = if_not_exists(v, 0) + 1"));
  const Write write{
      .kind = Write::Kind::kUpdate, .mode = Write::Mode::kMerge, .update = &increment};
  InParallel(4, [&](int) {
    Session own(store(), engine::SessionMode::kBlocking);
    for (int table = 0; table < 100; ++table) {
      Must(WriteItem(own, At(fmt::format("t{}/p/counter", table)), write));
    }
  });
  for (int table = 0; table < 100; ++table) {
    EXPECT_EQ(NumberIn(*Must(GetItem(session(), At(fmt::format("t{}/p/counter", table))))), 4);
  }
}

TEST_F(ConcurrencyTest, NoWriteIsLostToARenameOrToTheRemovalOfAnEmptyDirectory) {
  constexpr int kWrites = 300;
  std::atomic<int> writers = 2;
  int renames = 0;
  const JobRunner jobs(store(), 1ms);
  InParallel(3, [&](int thread) {
    Session own(store(), engine::SessionMode::kBlocking);
    if (thread != 0) {
      for (int i = 0; i < kWrites; ++i) PutNumber(own, fmt::format("t/{}-{}", thread, i), i);
      --writers;
      return;
    }
    for (bool last = false; !last; clock.Move(100)) {
      last = writers == 0;
      if (RemoveEmptyDirectory(own, At("t"))) continue;
      renames += RenameDirectory(own, At("t"), At(fmt::format("r{}", renames)), {}).has_value();
    }
  });
  std::size_t rows = 0;
  for (int i = 0; i < renames; ++i) rows += CountRows(session(), fmt::format("r{}", i));
  EXPECT_EQ(rows, 2 * kWrites);
}

TEST_F(ConcurrencyTest, RegionsCoverTheTableOnceWhileTheySplitAndMerge) {
  constexpr std::size_t kRows = 200;
  for (std::size_t i = 0; i < kRows; ++i) PutNumber(session(), fmt::format("t/{}.x", i), 0);
  const JobRunner jobs(store(), 1ms);
  InParallel(3, [&](int thread) {
    Session own(store(), engine::SessionMode::kBlocking);
    for (int step = 0; step < 60; ++step) {
      if (thread == 0) {
        Must(SplitRegion(own, At("t"), Value::Int(step)));
        if (step % 7 == 0) Must(MergeRegions(own, At("t"), "", ""));
        continue;
      }
      std::size_t rows = 0;
      for (const Region& region : Must(DescribeTable(own, At("t"))).regions) {
        rows += CountRows(own, "t", {.region_start = region.start, .region_end = region.end});
      }
      ASSERT_EQ(rows, kRows);
    }
  });
}

}  // namespace
}  // namespace sheaf::store

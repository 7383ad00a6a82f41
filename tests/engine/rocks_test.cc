// What is particular to the embedded engine.

#include <fstream>

#include "engine/rocks/row_cache.h"
#include "tests/engine/fixture.h"
#include "tests/faulty/power_cut.h"

namespace sheaf::engine {
namespace {

using RocksTest = EngineTest;

TEST_F(RocksTest, AFolderInUseOrOfAnotherKindIsRefused) {
  EXPECT_THAT(OpenRocksEngine(options), FailsWith(Code::kUnavailable, "in use"));
  Close();
  EXPECT_THAT(OpenRocksEngine({.folder = folder.path(), .format = 2}),
              FailsWith(Code::kStorage, "unknown format version"));

  const TemporaryFolder other;
  std::ofstream(other.path() + "/notes") << "mine";
  EXPECT_THAT(OpenRocksEngine({.folder = other.path()}),
              FailsWith(Code::kInvalidArgument, "not a Sheaf store"));
}

// The small write buffers turn over many times, and each starts a new log file.
TEST_F(RocksTest, APowerCutKeepsAPrefixOfTheWritesThatHoldsAllAcknowledgedOnes) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto name = [](int number) { return fmt::format("g{:05}.", number); };
  for (const int writes : {1, 150, 333, 700, 1234}) {
    SCOPED_TRACE(writes);
    const TemporaryFolder crashed;
    options.folder = crashed.path();
    Close();
    const int acknowledged = writes / 2 + 1;
    const auto write_and_lose_power = [&] {
      options.env = PowerCutEnv();
      Reopen();
      for (int i = 0; i < writes; ++i) {
        Put(*session, name(i), std::string(5000, 'x'));
        if (i + 1 == acknowledged) engine->AwaitDurable(session->TakeTicket());
      }
      std::_Exit(0);
    };
    ASSERT_EXIT(write_and_lose_power(), testing::ExitedWithCode(0), "");

    Reopen();
    const Rows rows = AllRows();
    Close();
    ASSERT_GE(rows.size(), acknowledged);
    EXPECT_EQ(rows.back().first, Key(name(rows.size() - 1)));
  }
}

TEST(RowCacheTest, StaysWithinItsBudgetAndKeepsWhatIsUsed) {
  RowCache cache(limits::kMiB);
  const std::string row(100, 'x');
  std::string value;
  cache.Put("used", "often");
  for (int i = 0; i < 50'000; ++i) {
    cache.Put(std::to_string(i), row);
    ASSERT_TRUE(cache.Get("used", value));
  }
  std::size_t kept = 0;
  for (int i = 0; i < 50'000; ++i) kept += cache.Get(std::to_string(i), value);
  EXPECT_LT(kept * row.size(), limits::kMiB);
  EXPECT_GT(kept * row.size(), limits::kMiB / 3);

  cache.Put("used", std::string(limits::kMiB, 'x'));
  EXPECT_FALSE(cache.Get("used", value));
}

}  // namespace
}  // namespace sheaf::engine

// What is particular to the embedded engine. tests/api/test_durability.py cuts its power.

#include <fstream>

#include "engine/rocks/row_cache.h"
#include "tests/engine/fixture.h"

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

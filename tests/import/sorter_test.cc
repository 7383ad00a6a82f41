#include "import/sorter.h"

#include <algorithm>
#include <random>

#include "tests/support/results.h"

namespace sheaf::importing {
namespace {

using Record = std::pair<std::string, std::string>;

// Keys share their first bytes or differ in a last zero, and some values outgrow a run's buffer.
Record RandomRecord(std::mt19937& random, std::size_t number) {
  std::string key(random() % 2 * 7, 'k');
  for (std::size_t left = random() % 4; left > 0; --left) key.push_back("\0a\xFF"[random() % 3]);
  const std::size_t padding = random() % 400 == 0 ? 2 * limits::kMiB : random() % 2000;
  return {key, std::to_string(number) + std::string(padding, 'v')};
}

TEST(SorterTest, ConcurrentSpillsGiveWhatAStableSortDoes) {
  std::mt19937 random(1);
  Sorter sorter;
  for (const std::size_t count : {0, 1, 4000, 50, 5000}) {
    std::vector<Record> given, drained;
    given.reserve(count);
    while (given.size() < count) {
      const auto& [key, value] = given.emplace_back(RandomRecord(random, given.size()));
      Must(sorter.Add(key, value));
    }
    EXPECT_EQ(sorter.bytes() > 2 * Sorter::kRunBytes, count >= 4000);
    Must(sorter.Drain([&](std::string_view key, std::string_view value) {
      drained.emplace_back(key, value);
      return Status();
    }));
    std::ranges::stable_sort(given, {}, &Record::first);
    EXPECT_TRUE(drained == given) << count;
    EXPECT_EQ(sorter.bytes(), 0);
  }
}

}  // namespace
}  // namespace sheaf::importing

// The write buffer is Sheaf's own, and must order rows and their versions as RocksDB's does.

#include <deque>
#include <random>
#include <ranges>
#include <thread>

#include "base/bytes.h"
#include "engine/rocks/entry_tree.h"
#include "tests/engine/fixture.h"

namespace sheaf::engine::rocks {
namespace {

// Few kinds of byte and many lengths, so that keys tie, and are each other's prefixes.
std::string TangledKey(std::mt19937& random) {
  std::string key(random() % 3 * 70, 'p');
  for (std::size_t more = random() % 12; more > 0; --more) key.push_back("\0\1\xff"[random() % 3]);
  return key;
}

std::string EntryOf(std::string key, std::uint64_t tag) {
  std::string entry;
  AppendLittle(key, tag);
  AppendSized(entry, key);
  return entry;
}

TEST(EntryTreeTest, FindsWhatASortedListDoes) {
  constexpr std::size_t kEntries = 9000;  // Enough for three levels.
  std::mt19937 random(1);
  EntryTree tree;
  std::deque<std::string> entries;
  std::map<std::pair<std::string, std::int64_t>, const char*> sorted;
  for (std::int64_t tag = 1; entries.size() < kEntries; ++tag) {
    const bool is_in_sorted_run = tag % 1000 < 300;
    const std::string key = is_in_sorted_run ? fmt::format("p{:05}", tag) : TangledKey(random);
    tree.Insert(sorted[{key, -tag}] = entries.emplace_back(EntryOf(key, tag)).data());
    if (tag % 20 != 0) continue;

    const std::string sought = tag % 40 == 0 ? key : TangledKey(random);
    const auto version = static_cast<std::int64_t>(tag % 80 == 0 ? tag : random() % tag);
    const VersionedKey bound{sought, static_cast<std::uint64_t>(version)};
    const std::size_t room = 1 + random() % 100;
    std::vector<const char*> from;
    std::vector<const char*> below;
    const auto start = sorted.lower_bound({sought, -version});
    for (auto it = start; it != sorted.end() && from.size() < room;) from.push_back(it++->second);
    for (auto it = start; it != sorted.begin() && below.size() < room;) {
      below.push_back((--it)->second);
    }
    std::vector<const char*> found(room);
    ASSERT_TRUE(std::ranges::equal(std::span(found).first(tree.From(&bound, found)), from));
    ASSERT_TRUE(std::ranges::equal(std::span(found).first(tree.Below(&bound, found)), below));
  }

  std::vector<const char*> all(kEntries + 1);
  const auto expected = sorted | std::views::values;
  EXPECT_TRUE(std::ranges::equal(std::span(all).first(tree.From(nullptr, all)), expected));
  EXPECT_TRUE(std::ranges::equal(std::span(all).first(tree.Below(nullptr, all)),
                                 expected | std::views::reverse));
}

using WriteBufferTest = EngineTest;

TEST_F(WriteBufferTest, ASnapshotIsScannedBothWaysBesideConcurrentWrites) {
  constexpr int kRows = 150;
  const auto name = [](int row) { return fmt::format("g.{:03}", row); };
  Rows expected;
  for (int row = 0; row < kRows; row += 2) {
    // Each has more versions than an iterator copies at a time, or a few.
    for (int version = row % 20 == 0 ? 60 : 2; version >= 0; --version) {
      Put(*session, name(row), std::to_string(version));
    }
    expected.emplace_back(Key(name(row)), "0");
  }
  const std::unique_ptr<Reader> snapshot =
      Must(engine->OpenSession(SessionMode::kBackground)->Snapshot());
  std::atomic<bool> is_written = false;
  const std::jthread writer([&] {
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    for (int step = 0; step < Rounds(900); ++step) Put(*own, name(step * 7 % kRows), "later");
    is_written = true;
  });
  for (bool is_last = false; !is_last;) {
    is_last = is_written;
    ASSERT_EQ(Drain(*snapshot->Scan(AllKeys(), Direction::kForward)), expected);
    ASSERT_EQ(Drain(*snapshot->Scan(AllKeys(), Direction::kReverse)),
              Rows(expected.rbegin(), expected.rend()));
    ASSERT_EQ(Read(*snapshot, name(20)), "0");
    ASSERT_EQ(Read(*snapshot, name(21)), std::nullopt);
  }
}

}  // namespace
}  // namespace sheaf::engine::rocks

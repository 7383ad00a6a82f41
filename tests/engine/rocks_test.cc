// What is particular to the embedded engine. tests/api/recovery/test_durability.py cuts its
// power.

#include <fcntl.h>
#include <sys/uio.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <random>

#include "engine/rocks/row_cache.h"
#include "tests/engine/fixture.h"

namespace sheaf::engine::rocks {
namespace {

using RocksTest = EngineTest;

TEST_F(RocksTest, AFolderInUseOrOfAnotherKindIsRefused) {
  EXPECT_THAT(OpenRocksEngine(options), FailsWith(Code::kUnavailable, "in use"));
  Close();
  std::ofstream(folder.path() + "/FORMAT") << "sheaf 2\n";
  EXPECT_THAT(OpenRocksEngine({.folder = folder.path(), .format = 1}),
              FailsWith(Code::kStorage, "unknown format version"));

  const TemporaryFolder other;
  std::ofstream(other.path() + "/notes") << "mine";
  EXPECT_THAT(OpenRocksEngine({.folder = other.path()}),
              FailsWith(Code::kInvalidArgument, "not a Sheaf store"));
}

TEST_F(RocksTest, AReaderOfAFreshWriteMustWaitForTheDiskToo) {
  const auto reader = engine->OpenSession(SessionMode::kNonBlocking);
  Put(*session, "a.", "1");
  EXPECT_EQ(Read(*reader, "a."), "1");
  const Ticket seen = reader->TakeTicket();
  EXPECT_FALSE(engine->IsDurable(seen));

  engine->AwaitDurable(session->TakeTicket());
  EXPECT_TRUE(engine->IsDurable(seen));
}

TEST_F(RocksTest, ARowThatIsMostlyScannedIsAsFreshAndAsSlowToBeDurable) {
  const std::string key = "\x12" + Key("a.").substr(1);
  const auto reader = engine->OpenSession(SessionMode::kBlocking);
  for (const std::string_view written : {"1", "2"}) {
    Must(session->Transact({}, [&](Transaction& transaction) {
      transaction.Put(key, written);
      return Status();
    }));
    std::string latest, in_snapshot;
    Must(reader->Get(key, latest));
    EXPECT_GE(reader->TakeTicket(), session->TakeTicket());
    Must(Must(reader->Snapshot())->Get(key, in_snapshot));
    EXPECT_EQ(latest, written);
    EXPECT_EQ(in_snapshot, written);
  }
}

TEST_F(RocksTest, ASnapshotKnowsThatARowIsCurrentOnlyUntilItIsWritten) {
  Put(*session, "a.", "1");
  const auto snapshot = Must(engine->OpenSession(SessionMode::kBackground)->Snapshot());
  EXPECT_TRUE(snapshot->IsCurrent(Key("a.")));
  Put(*session, "a.", "1");
  EXPECT_FALSE(snapshot->IsCurrent(Key("a.")));
}

TEST_F(RocksTest, ConcurrentHolderOfAGroupTurnsAnEventLoopAway) {
  const auto loop = engine->OpenSession(SessionMode::kNonBlocking);
  Must(Transact(*session, {"a."}, [&](Transaction& transaction) {
    transaction.Put(Key("a.1"), "undecided");
    std::async(std::launch::async, [&] {
      EXPECT_THAT(Transact(*loop, {"a.2"}, [](Transaction&) { return Status(); }),
                  FailsWith(Code::kWouldBlock));
      EXPECT_EQ(Read(*loop, "a.1"), std::nullopt);
    }).get();
    return Status();
  }));
}

TEST_F(RocksTest, AnEventLoopDoesNotStepOverManyDeletedRows) {
  for (const bool deletes : {false, true}) {
    Must(Transact(*session, {"g."}, [&](Transaction& transaction) {
      for (int i = 0; i < 3000; ++i) {
        const std::string key = Key(fmt::format("g.{}", i));
        deletes ? transaction.Delete(key) : transaction.Put(key, "");
      }
      return Status();
    }));
  }
  const auto snapshot = Must(engine->OpenSession(SessionMode::kNonBlocking)->Snapshot());
  EXPECT_THAT(snapshot->Scan(AllKeys(), Direction::kForward)->status(),
              FailsWith(Code::kWouldBlock));
  EXPECT_THAT(AllRows(), testing::IsEmpty());
}

TEST_F(RocksTest, AnEventLoopLeavesARowThatIsOnlyOnDiskToAWorker) {
  constexpr int kRows = 200;
  const auto name = [](int row) { return fmt::format("g{}.", row); };
  const auto value = [](int row) {
    std::mt19937 random(row);
    std::string noise(20'000, '\0');
    for (char& byte : noise) byte = static_cast<char>(random());
    return noise;
  };
  for (int row = 0; row < kRows; ++row) Put(*session, name(row), value(row));
  Must(engine->Reclaim(AllKeys()));
  Reopen();
  bool can_tell = false;  // tmpfs, for one, cannot.
  for (const auto& table : TableFiles()) {
    const int descriptor = open(table.c_str(), O_RDONLY);
    char byte = 0;
    const iovec first{&byte, 1};
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    can_tell |= preadv2(descriptor, &first, 1, 0, RWF_NOWAIT) < 0 && errno == EAGAIN;
    close(descriptor);
  }

  const auto loop = engine->OpenSession(SessionMode::kNonBlocking);
  int turned_away = 0;
  for (int row = 0; row < kRows; ++row) {
    std::string ignored;
    if (const Result<bool> found = loop->Get(Key(name(row)), ignored); !found) {
      EXPECT_THAT(found, FailsWith(Code::kWouldBlock));
      EXPECT_EQ(Read(*session, name(row)), value(row));
      ++turned_away;
    }
    EXPECT_EQ(Read(*loop, name(row)), value(row));
  }
  EXPECT_TRUE(turned_away > 0 || !can_tell);
}

// Rows in rising order make files that do not overlap, which end up side by side in one level.
TEST_F(RocksTest, AScanThatStepsIntoACorruptFileFails) {
  constexpr int kFiles = 4;
  for (int file = 0; file < kFiles; ++file) {
    for (int row = 0; row < 3; ++row) Put(*session, fmt::format("g.{}{}", file, row), "value");
    engine->AwaitDurable(session->TakeTicket());
    Must(engine->Reclaim({Key(fmt::format("g.{}", file)), Key(fmt::format("g.{}9", file))}));
  }
  Close();
  const auto tables = TableFiles();
  ASSERT_EQ(tables.size(), kFiles);
  std::fstream(*std::next(tables.begin())).seekp(5) << "damage";
  Reopen();

  for (const Direction direction : {Direction::kForward, Direction::kReverse}) {
    const auto snapshot = Must(session->Snapshot());
    const auto cursor = snapshot->Scan(AllKeys(), direction);
    ASSERT_TRUE(cursor->valid());
    while (cursor->valid()) cursor->Next();
    EXPECT_THAT(cursor->status(), FailsWith(Code::kStorage, "checksum"));
  }
  // Nor does a compaction drop the rows that it cannot read.
  for (const char* name : {"g.00", "g.32"}) Put(*session, name, "newer");
  EXPECT_THAT(engine->Reclaim(AllKeys()), FailsWith(Code::kStorage, "checksum"));
}

// RocksDB alone would pass over the zeros, and take up the log again at its next block.
TEST_F(RocksTest, RecoveryReplaysNothingPastAHoleInTheLog) {
  constexpr std::size_t kLogBlockBytes = 32 * limits::kKiB;
  for (const char* name : {"a.", "b.", "c."}) Put(*session, name, "value");
  Close();
  for (const auto& entry : std::filesystem::directory_iterator(folder.path() + "/rocksdb")) {
    if (entry.path().extension() != ".log") continue;
    std::string log(std::istreambuf_iterator<char>(std::ifstream(entry.path()).rdbuf()), {});
    const std::size_t record_bytes = (log.find_last_not_of('\0') + 1) / 3;
    log.replace(record_bytes, record_bytes, kLogBlockBytes - record_bytes, '\0');
    std::ofstream(entry.path()) << log;
  }
  Reopen();
  EXPECT_THAT(AllRows(), testing::ElementsAre(testing::Pair(Key("a."), "value")));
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
}  // namespace sheaf::engine::rocks

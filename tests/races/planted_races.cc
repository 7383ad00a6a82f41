// Races made on purpose, to show that tests/tsan.supp hides none of ours.

#include <gtest/gtest.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <atomic>

#include "engine/rocks/rocks_engine.h"
#include "tests/engine/fixture.h"

namespace sheaf::engine::rocks {
namespace {

// The first two calls of `Run` race. They take turns, since the sanitizer can miss two accesses at
// the very same moment. Relaxed atomics order nothing, so the increments still race.
class Race {
 public:
  void Run() {
    const int turn = steps_.fetch_add(1, std::memory_order_relaxed);
    if (turn > 1) return;
    AwaitStep(2 + turn);
    ++count_;
    steps_.fetch_add(1, std::memory_order_relaxed);
    AwaitStep(4);
  }

 private:
  void AwaitStep(int step) const {
    while (steps_.load(std::memory_order_relaxed) < step) std::this_thread::yield();
  }

  std::atomic<int> steps_ = 0;
  std::int64_t count_ = 0;
};

// Runs a race when RocksDB creates a table file, which it does on a thread of its own.
class RacingFiles final : public rocksdb::FileSystemWrapper {
 public:
  explicit RacingFiles(Race& race) : FileSystemWrapper(Default()), race_(race) {}

  const char* Name() const override { return "RacingFiles"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    if (name.ends_with(".sst")) race_.Run();
    return target()->NewWritableFile(name, options, file, debug);
  }

 private:
  Race& race_;
};

void RaceWithAFlush(const std::string& folder) {
  Race race;
  const auto env = rocksdb::NewCompositeEnv(std::make_shared<RacingFiles>(race));
  const auto engine = Must(OpenRocksEngine({.folder = folder, .format = 1, .env = env.get()}));
  Put(*engine->OpenSession(SessionMode::kBlocking), "a.", "1");
  InParallel(2, [&](int thread) { thread == 0 ? race.Run() : Must(engine->Reclaim(AllKeys())); });
}

void RaceBetweenReads(const std::string& folder) {
  Race race;
  const auto engine = Must(OpenRocksEngine({.folder = folder, .format = 1}));
  Put(*engine->OpenSession(SessionMode::kBlocking), "a.", "1");
  InParallel(2, [&](int) {
    const auto session = engine->OpenSession(SessionMode::kBlocking);
    Must(Must(session->Snapshot())->ForEach(AllKeys(), [&](std::string_view, std::string_view) {
      race.Run();
      return Result<bool>(true);
    }));
  });
}

// The report names the planted access, and its first ends the process.
constexpr char kReport[] = "ThreadSanitizer: data race.*Race::Run";

TEST(ConcurrentAccessDeathTest, IsReportedInCodeThatRocksDbCalls) {
  const TemporaryFolder folder;
  EXPECT_DEATH(RaceWithAFlush(folder.path()), kReport);
}

TEST(ConcurrentAccessDeathTest, IsReportedInCodeThatCallsRocksDb) {
  const TemporaryFolder folder;
  EXPECT_DEATH(RaceBetweenReads(folder.path()), kReport);
}

}  // namespace
}  // namespace sheaf::engine::rocks

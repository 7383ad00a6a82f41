// What the embedded engine does with a folder that has lost part of its log or its manifest.

#include <fstream>
#include <semaphore>

#include "engine/rocks/log_syncer.h"
#include "tests/engine/fixture.h"

namespace sheaf::engine::rocks {
namespace {

namespace fs = std::filesystem;

std::string ContentOf(const fs::path& file) {
  return {std::istreambuf_iterator<char>(std::ifstream(file).rdbuf()), {}};
}

class RecoveryTest : public EngineTest {
 protected:
  void PutDurably(const std::string& name, std::string_view value) {
    Put(*session, name, value);
    engine->AwaitDurable(session->TakeTicket());
  }

  std::map<fs::path, std::string> Files() const {
    std::map<fs::path, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
      files[entry.path()] = entry.is_directory() ? "" : ContentOf(entry.path());
    }
    return files;
  }

  // The newest file with that in its name.
  fs::path Newest(std::string_view part) const {
    fs::path newest;
    for (const auto& [path, content] : Files()) {
      if (path.filename().native().find(part) != std::string::npos) newest = path;
    }
    return newest;
  }

  void DamageLogAt(std::string_view value) const {
    const fs::path log = Newest(".log");
    std::fstream(log).seekp(static_cast<std::streamoff>(ContentOf(log).find(value))) << '!';
  }

  void ExpectRefusal(std::string_view cause) {
    const auto before = Files();
    for (int start = 0; start < 2; ++start) {
      EXPECT_THAT(OpenRocksEngine(options), FailsWith(Code::kStorage, std::string(cause)));
      EXPECT_TRUE(Files() == before);
    }
  }

  const fs::path mark = folder.path() + "/SYNCED";
};

TEST_F(RecoveryTest, LaterRecordsProveDamageWhenAPowerCutHasLeftTheMarkBehind) {
  const std::string old_mark = ContentOf(mark);
  for (const char* name : {"a.", "b.", "c."}) PutDurably(name, fmt::format("value of {}", name));
  Close();
  std::ofstream(mark) << old_mark;
  DamageLogAt("value of b.");
  ExpectRefusal("the log is damaged");

  fs::remove(mark);
  Reopen();
  EXPECT_THAT(AllRows(), testing::ElementsAre(testing::Key(Key("a."))));
}

TEST_F(RecoveryTest, WholeRecordsAfterATornOneOfTheSameSyncProveNothing) {
  PutDurably("a.", "acknowledged");
  for (const char* name : {"b.", "c."}) Put(*session, name, fmt::format("value of {}", name));
  Close();
  DamageLogAt("value of b.");
  Reopen();
  EXPECT_THAT(AllRows(), testing::ElementsAre(testing::Key(Key("a."))));
}

TEST_F(RecoveryTest, AStoredCopyOfAnEarlierRunsLogProvesNothing) {
  for (int i = 0; i < 10; ++i) PutDurably("a.", fmt::format("value {}", i));
  Close();
  const std::string log = ContentOf(Newest(".log"));
  DamageLogAt("value 1");
  fs::remove(mark);
  Reopen();
  PutDurably("copy.", log);
  Reopen();
  EXPECT_EQ(Read(*session, "copy."), log);
}

TEST_F(RecoveryTest, AManifestThatHasLostAFlushIsRefusedThoughALaterLogIsWhole) {
  const std::string old_manifest = ContentOf(Newest("MANIFEST"));
  PutDurably("a.", "flushed");
  Must(engine->Reclaim(AllKeys()));
  PutDurably("b.", "logged");
  Close();
  std::ofstream(Newest("MANIFEST")) << old_manifest;
  ExpectRefusal("the log is damaged");
}

TEST_F(RecoveryTest, TheLogFollowsOnFromAFlushThatEndsInADeletion) {
  for (const int rows : {1, 300}) {
    for (int row = 0; row < rows; ++row) Put(*session, fmt::format("g.{}", row), "");
    Must(engine->DropRange(AllKeys()));
    Must(engine->Reclaim(AllKeys()));
    PutDurably("a.", "kept");
    Reopen();
    EXPECT_THAT(AllRows(), testing::ElementsAre(testing::Key(Key("a."))));
  }
}

TEST_F(RecoveryTest, APreconditionSeesTheLatestRowsAndItsRefusalChangesNothing) {
  PutDurably("a.", "flushed");
  Reopen();
  PutDurably("z.", "out of its range");
  PutDurably("a.", "logged");
  Close();
  std::optional<std::string> seen;
  options.precondition = {.keys_end = Key("b"), .check = [&](Reader& rows) -> Status {
                            seen = Read(rows, "a.");
                            return Fail(Code::kStorage, "unwanted");
                          }};
  ExpectRefusal("unwanted");

  options.precondition.check = [&](Reader& rows) {
    seen = Read(rows, "a.");
    return Status();
  };
  seen.reset();
  Reopen();
  EXPECT_EQ(seen, "logged");
  EXPECT_EQ(Read(*session, "z."), "out of its range");
}

TEST(LogSyncerTest, ReportsAPauseAfterASyncAndItsOwnEnd) {
  std::counting_semaphore<> pauses(0);
  for (const std::chrono::milliseconds pause :
       {std::chrono::milliseconds(1), std::chrono::milliseconds(3'600'000)}) {
    std::optional<LogSyncer> syncer(
        std::in_place, 0, [] { return Ticket{1}; }, [&] { pauses.release(); }, pause);
    syncer->WhenDurable(1, [] {});
    if (pause.count() > 1) syncer.reset();
    EXPECT_TRUE(pauses.try_acquire_for(std::chrono::minutes(1)));
  }
  EXPECT_FALSE(pauses.try_acquire());
}

}  // namespace
}  // namespace sheaf::engine::rocks

// A copy is stepped by hand here, so that each commit is a point at which it stops or is disturbed.

#include <map>

#include "store/catalog/definitions.h"
#include "store/catalog/directories.h"
#include "store/copy/copier.h"
#include "store/copy/copies.h"
#include "store/files/files.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

class CopyTest : public StoreTest {
 protected:
  static constexpr int kRows = 400;

  CopyTest() {
    region_bytes = limits::kGiB;
    Reopen();
    for (int i = 0; i < kRows; ++i) PutNumber(session(), fmt::format("from/{}", i), i);
  }

  std::uint64_t Begin() { return Must(BeginCopy(session(), {.from = from, .to = to})); }
  CopyTask TaskOf(std::uint64_t id) { return Must(WatchCopy(session(), id, from, to)).task; }

  // With a new copier, as after a crash. Returns whether all is copied.
  bool CommitOnce(std::uint64_t id) {
    return Must(Copier(store(), TaskOf(id)).Step(session(), std::chrono::seconds(0)));
  }

  std::map<std::string, std::int64_t> NumbersIn(PathView table) {
    std::map<std::string, std::int64_t> numbers;
    Must(Scan(session(), table, {}, [&](const ItemView& item) {
      if (item.Find("v")) numbers.emplace(item.name, NumberIn(item));
      return true;
    }));
    return numbers;
  }

  void Collect() {
    for (int round = 0; round < 3; ++round) {
      RunJobs();
      clock.Move(100);
    }
  }

  const Path from = At("from");
  const Path to = At("to");
};

TEST_F(CopyTest, ItResumesAfterEveryCommitAlsoWithinAFile) {
  std::string body(3 * limits::kMiB + 7, '\0');
  for (std::size_t i = 0; i < body.size(); ++i) body[i] = static_cast<char>(i % 251);
  Must(Upload(store()).Commit(session(), At("from/file"), body, {}));
  const auto numbers = NumbersIn(from);
  const std::uint64_t id = Begin();
  int stops_in_file = 0;
  for (int step = 0; !CommitOnce(id); ++step) {
    stops_in_file += TaskOf(id).next_byte != 0;
    ASSERT_FALSE(Must(FindTable(session(), to)).exists());
    for (int i = step; i < kRows + 20; i += 9) PutNumber(session(), fmt::format("from/{}", i), -1);
    Must(Upload(store()).Commit(session(), At("from/file"), "changed", {}));
    session().AwaitDurable();
    Reopen();
  }
  EXPECT_EQ(stops_in_file, 3);
  Collect();
  EXPECT_EQ(TaskOf(id).rows, kRows + 1);
  EXPECT_EQ(NumbersIn(to), numbers);
  std::string copied;
  Must(Must(Download::Open(session(), At("to/file"))).Read(0, body.size(), copied));
  EXPECT_TRUE(copied == body);
}

TEST_F(CopyTest, AWorkerThatWasOvertakenWritesNothing) {
  const std::uint64_t id = Begin();
  Copier late(store(), TaskOf(id));
  ASSERT_FALSE(CommitOnce(id));
  const Result<bool> stepped = late.Step(session(), std::chrono::seconds(0));
  ASSERT_FALSE(stepped);
  EXPECT_EQ(stepped.error().code, Code::kUnavailable);
  RunJobs();
  EXPECT_EQ(NumbersIn(to), NumbersIn(from));
}

TEST_F(CopyTest, TheSameRequestJoinsItAndAnotherIsRefused) {
  const std::uint64_t id = Begin();
  EXPECT_EQ(Begin(), id);
  PutNumber(session(), "other/k", 1);
  const Path other = At("other");
  const auto refused = BeginCopy(session(), {.from = other, .to = to});
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().code, Code::kNotEmpty);
}

TEST_F(CopyTest, OneThatIsCancelledLeavesNothing) {
  const std::size_t rows = StoredRows();
  const std::uint64_t id = Begin();
  ASSERT_FALSE(CommitOnce(id));
  PutNumber(session(), "from/0", -1);
  Must(CancelCopy(session(), id, from, to));
  EXPECT_EQ(TaskOf(id).state, CopyTask::State::kRefused);
  clock.Move(2 * 86'400);
  Collect();
  EXPECT_FALSE(WatchCopy(session(), id, from, to));
  EXPECT_EQ(StoredRows(), rows);
}

TEST_F(CopyTest, ATableThatTakesItsNameFirstStays) {
  const std::uint64_t id = Begin();
  PutNumber(session(), "to/mine", 1);
  Collect();
  EXPECT_EQ(TaskOf(id).state, CopyTask::State::kNameTaken);
  EXPECT_EQ(RowsIn(Space::kItems), kRows + 1);
}

TEST_F(CopyTest, ADeclaredTableThatIsWrittenMeanwhileStays) {
  Must(DeclareTable(session(), to, Must(DeclaredKeyRule({"v", FieldType::kLong}, {}, {}))));
  const std::uint64_t id = Begin();
  PutNumber(session(), "to/7", 7);
  Collect();
  EXPECT_EQ(TaskOf(id).state, CopyTask::State::kNameTaken);
  EXPECT_EQ(NumbersIn(to).size(), 1);
  EXPECT_EQ(RowsIn(Space::kItems), kRows + 1);
}

TEST_F(CopyTest, AContainerIsNotDeletedUnderIt) {
  const Path elsewhere = Must(Path::Parse("users/t"));
  Must(BeginCopy(session(), {.from = from, .to = elsewhere}));
  const Status deleted = DeleteContainer(session(), "users");
  ASSERT_FALSE(deleted);
  EXPECT_EQ(deleted.error().code, Code::kNotEmpty);
}

}  // namespace
}  // namespace sheaf::store

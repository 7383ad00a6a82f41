// A moment shows the rows as they were, whatever happens to them, and leaves nothing behind.

#include <map>
#include <random>

#include "store/catalog/directories.h"
#include "store/keys/image_keys.h"
#include "store/moments/moment.h"
#include "store/moments/moment_list.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

using RowMap = std::map<std::string, std::string>;

RowMap RowsOf(engine::Reader& reader, const engine::KeyRange& range) {
  RowMap rows;
  Must(reader.ForEach(range, [&](std::string_view key, std::string_view value) {
    return Result<bool>(rows.emplace(key, value).second);
  }));
  return rows;
}

class MomentsTest : public StoreTest {
 protected:
  MomentId Keep(MomentOwner owner) {
    const engine::Gate::Hold hold = Must(session().CloseGate());
    MomentId id = 0;
    Must(session().engine().Transact({}, [&](engine::Transaction& transaction) {
      id = Must(KeepMoment(session(), transaction, {RangeOf(Space::kItems)}, owner));
      return Status();
    }));
    return id;
  }

  void Release(MomentId id) {
    const engine::Gate::Hold hold = Must(session().PassGate());
    Must(session().engine().Transact({{MomentsGroup()}}, [&](engine::Transaction& transaction) {
      return ReleaseMoment(transaction, id);
    }));
  }

  RowMap Items() { return RowsOf(*Must(session().engine().Snapshot()), RangeOf(Space::kItems)); }

  void Churn(int writes) {
    for (int i = 0; i < writes; ++i) {
      const std::string path =
          fmt::format("t{}/{}.{}", random_() % 3, random_() % 20, random_() % 4);
      if (random_() % 3 == 0) {
        Must(WriteItem(session(), At(path), {.kind = Write::Kind::kDelete}));
      } else {
        PutNumber(session(), path, i);
      }
    }
  }

 private:
  std::mt19937 random_{7};
};

TEST_F(MomentsTest, EachShowsItsOwnPastThroughWritesDropsAndRestarts) {
  std::map<MomentId, RowMap> pasts;
  for (int round = 0; round < 3; ++round) {
    Churn(200);
    pasts[Keep(MomentOwner::kJob)] = Items();
  }
  Must(PurgeDirectory(session(), At("t1")));
  clock.Move(360'000);
  RunJobs();
  RunJobs();
  Reopen();
  Churn(200);

  while (!pasts.empty()) {
    const RowMap now = Items();
    for (const auto& [id, past] : pasts) {
      const auto reader = OpenMoment(store(), id);
      ASSERT_EQ(RowsOf(*reader, RangeOf(Space::kItems)), past);
      std::string value;
      for (const auto& [key, row] : now)
        EXPECT_EQ(Must(reader->Get(key, value)), past.contains(key));
      const auto cursor = reader->Scan(RangeOf(Space::kItems), engine::Direction::kForward);
      for (const auto& [key, row] : past) {
        EXPECT_TRUE(Must(reader->Get(key, value)) && value == row);
        cursor->SkipTo(key);
        ASSERT_TRUE(cursor->valid() && cursor->key() == key && cursor->value() == row);
      }
    }
    const MomentId ended = std::next(pasts.begin(), std::ssize(pasts) / 2)->first;
    Release(ended);
    pasts.erase(ended);
    RunJobs();
    EXPECT_EQ(OpenMoment(store(), ended)
                  ->Scan(RangeOf(Space::kItems), engine::Direction::kForward)
                  ->status()
                  .error()
                  .code,
              Code::kGone);
  }
  Churn(20);
  EXPECT_EQ(StoredRows(ImageRows()), 0);
  EXPECT_TRUE(Must(ReadMomentList(session().engine())).empty());
}

TEST_F(MomentsTest, OneOfAProcessEndsWhenItIsAbandonedOrTheProcessEnds) {
  const MomentId abandoned = Keep(MomentOwner::kProcess);
  Keep(MomentOwner::kProcess);
  PutNumber(session(), "t/a", 1);
  RunJobs();
  EXPECT_EQ(StoredRows(ImageRows()), 2);
  AbandonMoment(store(), abandoned);
  RunJobs();
  RunJobs();
  EXPECT_EQ(StoredRows(ImageRows()), 1);
  Reopen();
  RunJobs();
  RunJobs();
  EXPECT_EQ(StoredRows(ImageRows()), 0);
}

}  // namespace
}  // namespace sheaf::store

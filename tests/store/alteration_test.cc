// What follows from a table's expiry attribute and from closing its feed, as time passes.

#include "store/catalog/alteration.h"

#include "store/catalog/definitions.h"
#include "store/catalog/directories.h"
#include "store/changes/feed_periods.h"
#include "store/changes/feed_settings.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

class AlterationTest : public StoreTest {
 protected:
  static constexpr std::int64_t kHour = 3600;

  AlterationTest() {
    Must(DeclareTable(session(), path, Must(DeclaredKeyRule({"k", FieldType::kString}, {}, {}))));
  }

  void Alter(const TableAlteration& alteration) {
    Must(AlterTable(session(), path, [&](const Table&) { return alteration; }));
  }

  std::int64_t Seconds() { return clock.Now() / kNanosPerSecond; }

  std::vector<FeedPeriod> Periods() {
    return FeedPeriodsOf(Must(GetTable(session(), path)).definition, clock.Now());
  }

  // The names of the items that changed, one after another.
  Result<std::string> NamesIn(const FeedPeriod& period, Nanos position = 0) {
    std::string names;
    SHEAF_TRY(ReadFeedPeriod(session(), Must(GetTable(session(), path)), period.began, position,
                             100, [&](const ChangeRow& change) {
                               names += change.name;
                               return Result<bool>(true);
                             }));
    return names;
  }

  const Path path = At("t");
};

TEST_F(AlterationTest, ADueItemIsAnOrdinaryOneUntilAJobDeletesIt) {
  PutNumber(session(), "t/older", Seconds() + 10);
  Alter({.properties = TableProperties{.expiry_attribute = "v"}});
  PutNumber(session(), "t/renewed", Seconds() + 10);
  RunJobs();
  clock.Move(11);
  EXPECT_TRUE(GetItem(session(), At("t/older")));
  PutNumber(session(), "t/renewed", Seconds() + 10);
  RunJobs();
  EXPECT_THAT(GetItem(session(), At("t/older")), FailsWith(Code::kNotFound));
  EXPECT_TRUE(GetItem(session(), At("t/renewed")));

  Reopen();
  clock.Move(11);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kItems), 0);
}

TEST_F(AlterationTest, NothingIsDueOnceTheAttributeIsUnset) {
  Alter({.properties = TableProperties{.expiry_attribute = "v"}});
  PutNumber(session(), "t/a", Seconds() + 10);
  Alter({.properties = TableProperties()});
  clock.Move(11);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kItems), 1);
}

TEST_F(AlterationTest, EachChangeOfAClosedFeedStaysForADay) {
  Alter({.new_feed = FeedSetting()});
  PutNumber(session(), "t/a", 1);
  const Nanos early = clock.Now();
  clock.Move(12 * kHour);
  PutNumber(session(), "t/b", 1);
  Alter({.closes_feed = true});
  PutNumber(session(), "t/x", 1);
  Alter({.new_feed = FeedSetting()});
  PutNumber(session(), "t/c", 1);
  Alter({.closes_feed = true});
  RunJobs();
  const std::vector<FeedPeriod> periods = Periods();
  ASSERT_EQ(periods.size(), 2);
  EXPECT_EQ(Must(NamesIn(periods[0])), "ab");
  EXPECT_EQ(Must(NamesIn(periods[1])), "c");

  const std::size_t rows = RowsIn(Space::kChanges);
  clock.Move(13 * kHour);
  RunJobs();
  EXPECT_EQ(RowsIn(Space::kChanges), rows - 1);
  EXPECT_EQ(Must(NamesIn(periods[0])), "b");
  EXPECT_THAT(NamesIn(periods[0], early), FailsWith(Code::kGone));

  clock.Move(12 * kHour);
  RunJobs();
  EXPECT_THAT(NamesIn(periods[1]), FailsWith(Code::kNotFound));
  EXPECT_EQ(RowsIn(Space::kChanges), 0);
}

TEST_F(AlterationTest, TurningAFeedOffEndsItsClosedPeriodsToo) {
  Alter({.new_feed = FeedSetting()});
  PutNumber(session(), "t/a", 1);
  Alter({.closes_feed = true});
  Alter({.new_feed = FeedSetting()});
  Must(UpdateFeed(session(), path, {.turns_off = true}));
  RunJobs();
  EXPECT_TRUE(Periods().empty());
  EXPECT_EQ(RowsIn(Space::kChanges), 0);
}

}  // namespace
}  // namespace sheaf::store

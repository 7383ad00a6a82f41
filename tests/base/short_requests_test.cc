#include "base/short_requests.h"

#include <gtest/gtest.h>

namespace sheaf {
namespace {

TEST(ShortRequestsTest, AreRecentOnlyWhileTheyKeepArriving) {
  using std::chrono::milliseconds;
  ShortRequests requests;
  ShortRequests::Time now(std::chrono::hours(1));
  EXPECT_FALSE(requests.AreRecent(now));
  for (int gap = 1; gap < 30; ++gap) {
    requests.Note(now);
    now += milliseconds(gap);
    EXPECT_TRUE(requests.AreRecent(now)) << gap;
  }
  EXPECT_FALSE(requests.AreRecent(now + milliseconds(40)));
}

}  // namespace
}  // namespace sheaf

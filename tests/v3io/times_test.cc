#include "api/v3io/times.h"

#include <gtest/gtest.h>

namespace sheaf::v3io {
namespace {

TEST(TimesTest, EveryStoredTimeCanBeShown) {
  const std::pair<Nanos, std::string_view> cases[] = {{INT64_MIN, "1677-09-21T00:12:43.145224192"},
                                                      {-1, "1969-12-31T23:59:59.999999999"},
                                                      {0, "1970-01-01T00:00:00.000000000"},
                                                      {INT64_MAX, "2262-04-11T23:47:16.854775807"}};
  for (const auto& [time, expected] : cases) {
    std::string text;
    AppendIsoTime(text, time, 9);
    EXPECT_EQ(text, expected);
  }
}

}  // namespace
}  // namespace sheaf::v3io

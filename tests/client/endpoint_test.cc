#include "client/endpoint.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace sheaf::client {
namespace {

std::string Parsed(std::string_view address) {
  const Result<Endpoint> endpoint = Endpoint::Parse(address);
  return endpoint ? endpoint->Authority() : "refused";
}

TEST(EndpointTest, TakesAddressesAsPeopleWriteThem) {
  EXPECT_EQ(Parsed("http://db.example:8081"), "db.example:8081");
  EXPECT_EQ(Parsed("HTTP://db.example:8081//"), "db.example:8081");
  EXPECT_EQ(Parsed("v3io-webapi:65535"), "v3io-webapi:65535");
  EXPECT_EQ(Parsed("db.example"), "db.example:80");
  EXPECT_EQ(Parsed("https://db.example"), "db.example:443");
  EXPECT_EQ(Parsed("[::1]:1"), "[::1]:1");
  EXPECT_EQ(Parsed("http://[::1]/"), "[::1]:80");
}

TEST(EndpointTest, RefusesWhatItCannotReachOrPutInAHeader) {
  for (const char* address : {"", "http://", ":8081", "db:", "db:0", "db:65536", "db:x", "::1",
                              "ftp://db", "db/path", "ann@db", "db\r\nX-Header", "[]:1"}) {
    EXPECT_EQ(Parsed(address), "refused") << address;
  }
}

TEST(EndpointTest, WithoutV3ioApiItIsWhereTheServerListensByDefault) {
  unsetenv("V3IO_API");
  setenv("V3IO_ACCESS_KEY", "key\n", /*replace=*/1);
  const Result<Endpoint> endpoint = Endpoint::FromEnvironment();
  ASSERT_TRUE(endpoint);
  EXPECT_EQ(endpoint->Authority(), "127.0.0.1:8081");
  EXPECT_EQ(endpoint->access_key, "key");
}

}  // namespace
}  // namespace sheaf::client

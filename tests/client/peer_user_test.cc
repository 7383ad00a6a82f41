#include "client/peer_user.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

namespace sheaf::client {
namespace {

class PeerUserTest : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener, any, size), 0);
    ASSERT_EQ(listen(listener, 1), 0);
    ASSERT_EQ(getsockname(listener, any, &size), 0);
    ASSERT_EQ(connect(client, any, size), 0);
  }
  ~PeerUserTest() override {
    close(client);
    close(listener);
  }

  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
};

TEST_F(PeerUserTest, IsWhoeverAcceptsTheConnection) {
  auto user = std::async(std::launch::async, PeerUser, client);
  const int accepted = accept(listener, nullptr, nullptr);
  EXPECT_EQ(user.get(), geteuid());
  close(accepted);
}

TEST_F(PeerUserTest, IsNobodyOnceTheOtherEndHasGoneThoughItsPortStillListens) {
  close(accept(listener, nullptr, nullptr));
  char byte = 0;
  ASSERT_EQ(read(client, &byte, 1), 0);
  EXPECT_EQ(PeerUser(client), std::nullopt);
}

}  // namespace
}  // namespace sheaf::client

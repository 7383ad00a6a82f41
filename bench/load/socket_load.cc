// The load generator: one thread that keeps one step of a plan in flight on each connection to a
// server on loopback, and checks every reply.

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <map>
#include <span>
#include <stdexcept>
#include <system_error>

#include "load/plan.h"
#include "load/replies.h"
#include "load/tally.h"

namespace sheaf::bench {
namespace {

constexpr int kPatienceMs = 30'000;
constexpr int kEventsPerWait = 256;
constexpr std::size_t kReceiveBytes = 256 << 10;

template <typename T>
T Checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// The socket blocks, and lasts as long as the process.
int Connect(std::uint16_t port) {
  const int fd = Checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  Checked(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  const int on = 1;
  Checked(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return fd;
}

struct Connection {
  int fd = -1;
  std::span<const Step> steps;  // What is left of its operation. The first is in flight.
  std::uint64_t key = 0;
  Clock::time_point began;
  std::string input;
  Reading reading;

  bool HasRightReply() const {
    return !reading.failed && reading.offset == input.size() && steps.front().Accepts(input);
  }
};

class Generator {
 public:
  Generator(const Plan& plan, MessageReader read, std::uint16_t port)
      : plan_(plan), read_(read), chooser_(plan, 0), connections_(plan.connections) {
    for (Connection& connection : connections_) {
      connection.fd = Connect(port);
      Greet(connection);
      epoll_event event{EPOLLIN, {&connection}};
      Checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, connection.fd, &event), "epoll_ctl");
    }
  }

  // Returns once every request has its reply.
  Tally Run() {
    Tally tally(plan_);
    for (Connection& connection : connections_) Begin(connection, Clock::now());
    std::array<epoll_event, kEventsPerWait> events{};
    for (std::size_t busy = connections_.size(); busy > 0;) {
      const int ready =
          Checked(epoll_wait(epoll_, events.data(), kEventsPerWait, kPatienceMs), "epoll_wait");
      if (ready == 0) throw std::runtime_error("the server stopped answering");
      for (const epoll_event& event : std::span(events).first(ready)) {
        auto& connection = *static_cast<Connection*>(event.data.ptr);
        if (Receive(connection) && !Continue(connection, tally)) --busy;
      }
    }
    return tally;
  }

 private:
  void Greet(Connection& connection) {
    for (auto& steps = connection.steps = plan_.greeting; !steps.empty();
         steps = steps.subspan(1)) {
      Send(connection);
      while (!Receive(connection)) {
      }
      if (!connection.HasRightReply()) throw std::runtime_error("refused: " + connection.input);
    }
  }

  void Begin(Connection& connection, Clock::time_point now) {
    connection.steps = chooser_.NextOperation();
    connection.key = chooser_.NextKey();
    connection.began = now;
    Send(connection);
  }

  // Follows a whole reply. Returns whether the connection has sent another request.
  bool Continue(Connection& connection, Tally& tally) {
    if (!connection.HasRightReply()) tally.AddError(connection.input);
    connection.steps = connection.steps.subspan(1);
    if (!connection.steps.empty()) {
      Send(connection);
      return true;
    }
    const Clock::time_point now = Clock::now();
    tally.Add(connection.began, now);
    if (tally.IsOver(now)) return false;
    Begin(connection, now);
    return true;
  }

  void Send(Connection& connection) {
    const Step& step = connection.steps.front();
    connection.input.clear();
    connection.reading = {.awaited = step.replies};
    for (std::string_view rest = chooser_.Fill(step, connection.key); !rest.empty();) {
      rest.remove_prefix(
          Checked(send(connection.fd, rest.data(), rest.size(), MSG_NOSIGNAL), "send"));
    }
  }

  // Returns whether the reply is whole.
  bool Receive(Connection& connection) {
    const ssize_t size = Checked(recv(connection.fd, buffer_.data(), buffer_.size(), 0), "recv");
    if (size == 0) throw std::runtime_error("the server closed a connection: " + connection.input);
    connection.input.append(buffer_.data(), size);
    Advance(read_, connection.input, connection.reading);
    return connection.reading.IsDone(connection.input);
  }

  const Plan& plan_;
  MessageReader read_;
  Chooser chooser_;
  std::vector<Connection> connections_;
  std::vector<char> buffer_ = std::vector<char>(kReceiveBytes);
  int epoll_ = Checked(epoll_create1(0), "epoll_create1");
};

void Drive(const std::vector<std::string>& arguments) {
  const std::map<std::string, MessageReader> readers{
      {"http", ReadHttp}, {"resp", ReadResp}, {"postgres", ReadPostgres}};
  if (arguments.size() != 3 || !readers.contains(arguments[0])) {
    throw std::runtime_error("usage: socket_load http|resp|postgres PORT PLAN_FILE");
  }
  const Plan plan = Plan::Read(arguments[2]);
  Generator(plan, readers.at(arguments[0]), std::stoi(arguments[1])).Run().Print();
}

}  // namespace
}  // namespace sheaf::bench

int main(int argc, char** argv) try {
  sheaf::bench::Drive({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

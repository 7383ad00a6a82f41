// The whole server in one process, so that the sanitizers see loops, workers and the log's thread
// together. What the web API answers is tested in tests/api.

#include "api/v3io/service.h"
#include "client/client.h"
#include "http/server.h"
#include "store/jobs/job_runner.h"
#include "tests/store/fixture.h"

namespace sheaf::v3io {
namespace {

using client::Client;
using client::Directory;
using store::At;

class ConcurrencyTest : public store::StoreTest {
 protected:
  ConcurrencyTest() {
    const auto make_runner = [this](http::RequestState& state) {
      return service_.MakeRunner(state);
    };
    address_ = Must(server_.Listen(Must(http::ResolveAddress("127.0.0.1:0")),
                                   serve::Dispatch(service_.context(), 2, make_runner)));
    server_.Start();
  }
  ~ConcurrencyTest() override { server_.Stop(); }

  Client Connect() { return Client(Must(client::Endpoint::Parse(address_.Text()))); }

 private:
  http::Capacity capacity_;
  http::Server server_{2, capacity_};
  std::unique_ptr<serve::Keyring> keyring_ = Must(serve::Keyring::Open(store(), {}));
  serve::Monitor monitor_;
  serve::Runtime runtime_{store(), 2, 8 * limits::kMiB};
  Service service_{{store(), *keyring_, monitor_, capacity_, runtime_}, {}};
  store::JobRunner jobs_{store(), std::chrono::milliseconds(5)};
  http::Address address_;
};

std::int64_t SumOfPages(Client& client, std::string_view function) {
  std::int64_t sum = 0;
  Must(client.Scan(function, At("t"), {}, std::nullopt, [&](Json items) {
    return items.ForEachElement([&](Json item) {
      sum += std::stoll(std::string(item.Find("v").value().Find("N").value().AsString().value()));
      return Status();
    });
  }));
  return sum;
}

TEST_F(ConcurrencyTest, TransfersKeepTheTotalThatScansAndQueriesSee) {
  for (const char* name : {"t/a.1", "t/a.2", "t/b.1"}) store::PutNumber(session(), name, 100);
  InParallel(6, [&](int thread) {
    Client client = Connect();
    const std::string transfer = fmt::format(
        R"({{"CrossGroup":true,"Operations":[{{"Update":{{"Key":"{}","UpdateExpression":"v=v-1"}}}},
            {{"Update":{{"Key":"a.2","UpdateExpression":"v=v+1"}}}}]}})",
        thread % 2 == 0 ? "a.1" : "b.1");
    for (int step = 0; step < 50; ++step) {
      Must(client.Call("Transact", Directory(At("t")), transfer));
      ASSERT_EQ(SumOfPages(client, "GetItems"), 300);
    }
  });
  Client client = Connect();
  EXPECT_EQ(SumOfPages(client, "Query"), 300);
  EXPECT_EQ(store::NumberIn(*Must(store::GetItem(session(), At("t/a.2")))), 400);
}

TEST_F(ConcurrencyTest, BatchesOfManyClientsAllReachAParallelQuery) {
  InParallel(4, [&](int thread) {
    Client client = Connect();
    for (int batch = 0; batch < 5; ++batch) {
      std::string body = R"({"Operations":[)";
      for (int i = 0; i < 300; ++i) {
        body += fmt::format(R"({{"Put":{{"Key":"{}.{}-{}","Item":{{"v":{{"N":"1"}}}}}}}},)", i,
                            thread, batch);
      }
      body.back() = ']';
      Must(client.Call("BatchWriteItem", Directory(At("t")), body + '}'));
      ASSERT_GE(SumOfPages(client, "Query"), 300 * (batch + 1));
    }
  });
  Client client = Connect();
  EXPECT_EQ(SumOfPages(client, "Query"), 6000);
}

TEST_F(ConcurrencyTest, AReaderGetsOneWholeVersionOfAFileThatOthersReplace) {
  constexpr std::size_t kBytes = 1'500'000;
  InParallel(3, [&](int thread) {
    Client client = Connect();
    for (int step = 0; step < 4; ++step) {
      std::size_t left = kBytes;
      const auto produce = [&](std::span<char> piece) -> Result<std::size_t> {
        const std::size_t size = std::min(left, piece.size());
        std::memset(piece.data(), 'a' + thread, size);
        left -= size;
        return size;
      };
      Must(client.Upload(At("f"), {produce, kBytes}));

      std::string bytes(kBytes + 1, '\0');
      std::size_t size = 0;
      Must(client.Download(At("f"), [&](const client::ByteStream& stream) {
        while (const auto more = Must(stream.read(std::span(bytes).subspan(size)))) size += more;
        return Status();
      }));
      ASSERT_EQ(size, kBytes);
      ASSERT_EQ(bytes.find_first_not_of(bytes[0]), kBytes);
    }
  });
}

}  // namespace
}  // namespace sheaf::v3io

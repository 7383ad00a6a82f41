// The settled stamp and the watches, whatever the engine.

#include <future>
#include <thread>

#include "tests/engine/fixture.h"

namespace sheaf::engine {
namespace {

class SettledTest : public EngineTest {
 protected:
  static std::future<void> Firing(Watch& watch) {
    const auto fired = std::make_shared<std::promise<void>>();
    watch.WhenFired([fired] { fired->set_value(); });
    return fired->get_future();
  }
  static bool IsReady(const std::future<void>& future) {
    return future.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  }

  // Appends a row under its stamp, which it returns. `then` decides the outcome.
  Nanos Announce(const std::string& group, Topic topic,
                 const std::function<Status(Nanos)>& then = {}) {
    const Gate::Hold hold = Must(engine->gate().Pass(SessionMode::kBlocking));
    Nanos stamp = 0;
    const auto body = [&](Transaction& transaction) -> Status {
      transaction.Announce(topic);
      SHEAF_ASSIGN(stamp, transaction.Stamp());
      transaction.Append(Key(fmt::format("log.{}", stamp)), group);
      return then ? then(stamp) : Status();
    };
    const Status outcome = Transact(*engine->OpenSession(SessionMode::kBlocking), {group}, body);
    EXPECT_TRUE(outcome || outcome.error().code == Code::kConditionFailed);
    return stamp;
  }
};

TEST_F(SettledTest, AnOpenTransactionHoldsItBackUntilItEnds) {
  for (const bool commits : {true, false}) {
    Must(engine->DropRange(AllKeys()));
    std::promise<Nanos> stamped;
    std::promise<void> released;
    std::once_flag once;
    std::jthread slow([&] {
      Announce("slow.", {1}, [&](Nanos stamp) {
        std::call_once(once, [&] {
          stamped.set_value(stamp);
          released.get_future().wait();
        });
        return commits ? Status() : Fail(Code::kConditionFailed);
      });
    });
    const Nanos early = stamped.get_future().get();
    const std::unique_ptr<Watch> watch = engine->WatchStamp(engine->PresentStamp());
    const std::future<void> settled = Firing(*watch);
    EXPECT_FALSE(IsReady(settled));
    EXPECT_LT(engine->SettledStamp(), early);

    released.set_value();
    settled.wait();
    EXPECT_GE(engine->SettledStamp(), early);
    slow.join();
    EXPECT_EQ(AllRows().size(), commits ? 1 : 0);
  }
}

TEST_F(SettledTest, NoStampFallsBehindItAfterARestart) {
  const Nanos stamp = Announce("a.", {1});
  const Nanos settled = engine->SettledStamp();
  clock.Move(-3600);
  Reopen();
  EXPECT_GT(Announce("b.", {1}), std::max(stamp, settled));
}

TEST_F(SettledTest, AWatchFiresForItsOwnTopicOrAClosing) {
  const auto own = engine->WatchTopic({1, 0b11});
  const auto other_part = engine->WatchTopic({1, 0b100});
  const auto other_id = engine->WatchTopic({2});
  engine->WatchTopic({1})->WhenFired([] { ADD_FAILURE() << "it was destroyed"; });
  Announce("a.", {1, 0b10});
  Firing(*own).wait();
  const std::future<void> firings[] = {Firing(*other_part), Firing(*other_id)};
  for (const std::future<void>& firing : firings) EXPECT_FALSE(IsReady(firing));
  Must(engine->gate().Close(SessionMode::kBlocking));
  for (const std::future<void>& firing : firings) firing.wait();
}

}  // namespace
}  // namespace sheaf::engine

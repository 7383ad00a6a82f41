// What a request holds while it waits.

#include <latch>

#include "store/catalog/directories.h"
#include "store/catalog/renaming.h"
#include "store/items/run_edit.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

using WaitingConcurrencyTest = StoreTest;

struct WaitCounter final : WaitObserver {
  void BeginWait() override { waiting.count_down(); }
  void EndWait() override {}

  std::latch waiting{1};
};

TEST_F(WaitingConcurrencyTest, AWriterThatWaitsForAGroupLetsARenameGoAheadAndThenFollowsItsPath) {
  PutNumber(session(), "t/k", 1);
  const std::string group(Must(GetTable(session(), At("t"))).codec().KeyOf("k").group());

  WaitCounter waits;
  std::jthread writer;
  Must(session().engine().Transact({{group}}, [&](engine::Transaction&) {
    writer = std::jthread([&] {
      Session own(store(), engine::SessionMode::kBlocking, &waits);
      PutNumber(own, "t/k", 2);
    });
    waits.waiting.wait();
    // It would never end if the writer held the gate.
    std::jthread([&] {
      Session own(store(), engine::SessionMode::kBlocking);
      Must(RenameDirectory(own, At("t"), At("renamed"), {}));
    }).join();
    return Status();
  }));
  writer.join();
  EXPECT_EQ(NumberIn(*Must(GetItem(session(), At("renamed/k")))), 1);
  EXPECT_EQ(NumberIn(*Must(GetItem(session(), At("t/k")))), 2);
}

TEST_F(WaitingConcurrencyTest, ChangingADirectorysModeWaitsForNoOtherRequest) {
  PutNumber(session(), "t/k", 1);
  const engine::Gate::Hold hold = Must(session().PassGate());
  std::jthread([&] {
    Session own(store(), engine::SessionMode::kBlocking);
    const auto chmod = [](Directory& directory) { directory.mode = 040700; };
    EXPECT_EQ(Must(SetDirectoryMetadata(own, At("t"), chmod)).mode, 040700);
  }).join();
}

// Has no memory until it is waited for.
class ScarceMemory final : public MemoryReservation {
 public:
  explicit ScarceMemory(std::function<void()> while_waiting)
      : while_waiting_(std::move(while_waiting)) {}

  bool TryGrow(std::size_t bytes) override { return bytes <= held; }
  void Await(std::size_t bytes) override {
    ++waits;
    std::jthread(while_waiting_).join();
    held = bytes;
  }
  void Release() override { held = 0; }

  std::size_t held = 0;
  int waits = 0;

 private:
  const std::function<void()> while_waiting_;
};

TEST_F(WaitingConcurrencyTest, AnUpdateThatWaitsForMemoryHoldsNothingAndIsAppliedOnce) {
  const std::string large(2 * limits::kMiB, 'x');
  const Attribute attributes[] = {{"s", Value::String(large)}, {"v", Value::Int(0)}};
  Must(WriteItem(session(), At("t/k"), {.attributes = attributes}));
  expr::Update increment;
  Must(increment.Parse("v = v + 1"));
  const Write write{
      .kind = Write::Kind::kUpdate, .mode = Write::Mode::kMerge, .update = &increment};

  ScarceMemory memory([&] {
    Session own(store(), engine::SessionMode::kBlocking);
    Must(own.CloseGate());
    Must(WriteItem(own, At("t/k"), write));
  });
  session().SetMemory(&memory);
  Must(WriteItem(session(), At("t/k"), write));
  session().SetMemory(nullptr);

  EXPECT_GE(memory.waits, 1);
  EXPECT_EQ(memory.held, 0);
  EXPECT_EQ(NumberIn(*Must(GetItem(session(), At("t/k")))), memory.waits + 1);
}

}  // namespace
}  // namespace sheaf::store

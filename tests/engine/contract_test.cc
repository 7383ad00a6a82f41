// What engine.h promises, whatever the engine.

#include <algorithm>
#include <random>

#include "tests/engine/fixture.h"

namespace sheaf::engine {
namespace {

using Model = std::map<std::string, std::string>;
using testing::ElementsAre;
using testing::Pair;

class RandomWork {
 public:
  explicit RandomWork(int seed) : random_(seed) {}

  std::size_t Below(std::size_t limit) { return random_() % limit; }

  std::string Name() {
    const char* const groups[] = {"", "a", "a-", "ab", "b", "\xFF"};
    const char* const rows[] = {"", "1", "1.", "2", "3", "\xFF"};
    return fmt::format("{}.{}", groups[Below(6)], rows[Below(6)]);
  }

  // Compares a point read, and a scan with skips, with the model.
  void Check(Reader& reader, const Model& model) {
    const std::string name = Name();
    const auto found = model.find(Key(name));
    ASSERT_EQ(Read(reader, name),
              found == model.end() ? std::nullopt : std::optional(found->second));

    const KeyRange range{Key(Name()), Key(Name())};
    const bool forward = Below(2) == 0;
    Rows expected;
    for (const auto& row : model) {
      if (range.Contains(row.first)) expected.emplace_back(row);
    }
    if (!forward) std::ranges::reverse(expected);
    const auto cursor = reader.Scan(range, forward ? Direction::kForward : Direction::kReverse);
    for (auto next = expected.begin(); next != expected.end();) {
      ASSERT_TRUE(cursor->valid());
      ASSERT_EQ(cursor->key(), next->first);
      ASSERT_EQ(cursor->value(), next->second);
      if (Below(4) != 0) {
        cursor->Next();
        ++next;
        continue;
      }
      const std::string bound = Key(Name());
      cursor->SkipTo(bound);
      while (next != expected.end() && (forward ? next->first < bound : next->first >= bound))
        ++next;
    }
    ASSERT_FALSE(cursor->valid());
  }

 private:
  std::mt19937 random_;
};

TEST_F(EngineTest, ReadsAndTransactionsAgreeWithAMap) {
  RandomWork work(1);
  Model model;
  for (int step = 0; step < Rounds(300) && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    if ((step + 1) % Rounds(120) == 0) Reopen();
    const auto before = Must(session->Snapshot());
    const std::vector names = {work.Name(), work.Name(), work.Name()};
    const bool commits = work.Below(5) != 0;
    Model draft;
    const Status outcome = Transact(*session, names, [&](Transaction& transaction) -> Status {
      draft = model;
      // The checks read outside the named groups, for which an engine may start the body again.
      std::string elsewhere;
      SHEAF_TRY(transaction.Get(Key("elsewhere."), elsewhere));
      for (const std::string& name : names) {
        if (work.Below(3) == 0) {
          transaction.Delete(Key(name));
          draft.erase(Key(name));
        } else {
          transaction.Put(Key(name),
                          draft[Key(name)] = std::string(work.Below(40), 'a' + step % 26));
        }
        work.Check(transaction, draft);
      }
      return commits ? Status() : Fail(Code::kConditionFailed);
    });
    ASSERT_EQ(outcome.has_value(), commits);
    work.Check(*before, model);
    if (commits) model = draft;
    const auto after = Must(session->Snapshot());
    work.Check(*after, model);
    for (const std::string& name : names) ASSERT_EQ(Read(*session, name), Read(*after, name));
  }
}

TEST_F(EngineTest, ADroppedRangeIsGoneExceptForOlderSnapshots) {
  for (const std::size_t rows : {3, 600}) {
    Put(*session, "a.", "before");
    Put(*session, "c.", "after");
    Must(Transact(*session, {"b."}, [&](Transaction& transaction) {
      for (std::size_t i = 0; i < rows; ++i)
        transaction.Put(Key(fmt::format("b.{}", i)), "dropped");
      return Status();
    }));
    EXPECT_EQ(Read(*session, "b.1"), "dropped");
    const auto older = Must(session->Snapshot());
    const KeyRange range = KeyRange::Prefixed(Key("b."));
    EXPECT_GE(Must(engine->EstimateBytes(range)), rows * 10);

    Must(engine->DropRange(range));
    Must(engine->Reclaim(range));

    EXPECT_EQ(Read(*session, "b.1"), std::nullopt);
    EXPECT_THAT(AllRows(), ElementsAre(Pair(Key("a."), "before"), Pair(Key("c."), "after")));
    EXPECT_EQ(Drain(*older->Scan(range, Direction::kForward)).size(), rows);
  }
}

TEST_F(EngineTest, StampsRiseWhenTheClockStopsOrGoesBackOverARestart) {
  Nanos last = 0;
  for (int round = 0; round < 12; ++round) {
    if (round % 3 == 1) clock.Move(-3600);
    if (round % 2 == 1) Reopen();
    Must(Transact(*session, {"a."}, [&](Transaction& transaction) -> Status {
      SHEAF_ASSIGN(const Nanos stamp, transaction.Stamp());
      EXPECT_GT(stamp, std::exchange(last, stamp));
      return Status();
    }));
  }
}

TEST_F(EngineTest, ConcurrentHoldersOfTheGateAreWaitedOutAndThenSeeTheChange) {
  Put(*session, "a.", "0");
  std::atomic<int> holders = 0;
  std::atomic<int> version = 0;
  InParallel(3, [&](int thread) {
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    std::map<std::uint64_t, int> version_in_epoch;
    while (version < 20) {
      if (thread == 0) {
        const Gate::Hold hold = Must(engine->gate().Close(SessionMode::kBlocking));
        EXPECT_EQ(holders, 0);
        Put(*own, "a.", std::to_string(++version));
        continue;
      }
      const Gate::Hold hold = Must(engine->gate().Pass(SessionMode::kBlocking));
      ++holders;
      EXPECT_EQ(Read(*own, "a."), std::to_string(version));
      EXPECT_EQ(version_in_epoch.try_emplace(engine->gate().epoch(), version).first->second,
                version);
      --holders;
    }
  });
}

TEST_F(EngineTest, PrefetchedAndScannedRowsMayBeLargerThanAnyReply) {
  std::vector<std::string> keys;
  for (char letter = 'a'; letter < 'u'; ++letter) {
    keys.push_back(Key(fmt::format("g.{}", letter)));
    Put(*session, fmt::format("g.{}", letter), std::string(kValueBytes, letter));
  }
  std::ranges::reverse(keys);
  Must(session->Prefetch(keys.size(), [&](std::size_t i) -> std::string_view { return keys[i]; }));
  for (const std::string& key : keys) {
    std::string value;
    ASSERT_TRUE(Must(session->Get(key, value)));
    EXPECT_TRUE(value == std::string(kValueBytes, key.back()));
  }
  EXPECT_EQ(AllRows().size(), keys.size());
}

TEST_F(EngineTest, KeysOfAnyBytesKeepTheirOrder) {
  Rows expected;
  for (int byte = 0; byte < 256; ++byte) {
    for (const char last : {'\0', '\1', '\2', '\xFF'}) {
      expected.emplace_back(Key("g.") + static_cast<char>(byte) + last, "");
    }
  }
  Must(Transact(*session, {"g."}, [&](Transaction& transaction) {
    for (const auto& [key, value] : expected) transaction.Put(key, value);
    return Status();
  }));
  EXPECT_EQ(AllRows(), expected);
}

TEST_F(EngineTest, ConcurrentTransfersInAnyOrderKeepTheTotal) {
  constexpr int kAccounts = 5;
  const auto account = [](std::size_t number) { return fmt::format("g{}.balance", number); };
  for (int i = 0; i < kAccounts; ++i) Put(*session, account(i), "100");

  InParallel(4, [&](int thread) {
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    RandomWork work(thread);
    for (int step = 0; step < Rounds(60); ++step) {
      const std::vector names = {account(work.Below(kAccounts)), account(work.Below(kAccounts))};
      Must(Transact(*own, names, [&](Transaction& transaction) -> Status {
        for (const int i : {0, 1}) {
          std::string balance;
          SHEAF_TRY(transaction.Get(Key(names[i]), balance));
          std::this_thread::yield();
          transaction.Put(Key(names[i]), std::to_string(std::stoi(balance) + (i == 0 ? -7 : 7)));
        }
        return Status();
      }));
      int total = 0;
      const auto snapshot = Must(own->Snapshot());
      for (int i = 0; i < kAccounts; ++i) total += std::stoi(Read(*snapshot, account(i)).value());
      ASSERT_EQ(total, 100 * kAccounts);
      if (step % 20 == 0) engine->AwaitDurable(own->TakeTicket());
    }
  });
}

TEST_F(EngineTest, ConcurrentBlindWritesKeepAnIndexExact) {
  constexpr int kItems = 6;
  const auto entry = [](std::string_view item, std::string_view value) {
    return Key(fmt::format("index{}.{}", value, item));
  };
  InParallel(8, [&](int thread) {
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    RandomWork work(thread);
    for (int step = 0; step < Rounds(60); ++step) {
      const std::string item = fmt::format("item{}.", work.Below(kItems));
      const std::string value = std::to_string(work.Below(4));
      const bool commits = work.Below(4) != 0;
      const Status outcome = Transact(*own, {item}, [&](Transaction& transaction) -> Status {
        std::string before = "absent";
        SHEAF_TRY(transaction.Get(Key(item), before));
        transaction.Delete(entry(item, before));
        transaction.Put(entry(item, value), "");
        transaction.Put(Key(item), value);
        return commits ? Status() : Fail(Code::kConditionFailed);
      });
      ASSERT_EQ(outcome.has_value(), commits);
    }
  });
  Model expected;
  for (int i = 0; i < kItems; ++i) {
    const std::string item = fmt::format("item{}.", i);
    const std::string value = Read(*session, item).value();
    expected[Key(item)] = value;
    expected[entry(item, value)] = "";
  }
  EXPECT_EQ(AllRows(), Rows(expected.begin(), expected.end()));
}

TEST_F(EngineTest, ABulkPrefetchHidesNeitherAStoredRowNorTheTransactionsOwn) {
  constexpr std::size_t kRows = 120;
  // One row is stored at either end of the prefetched keys, among them, or past them.
  for (const std::size_t stored : {kRows, kRows - 1, kRows / 2, std::size_t{0}}) {
    const std::string group = fmt::format("g{}.", stored);
    const auto name_of = [&](std::size_t row) { return fmt::format("{}{:03}", group, row); };
    Put(*session, name_of(stored), "stored");
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    Must(Transact(*own, {group}, [&](Transaction& transaction) -> Status {
      std::string key;
      SHEAF_TRY(transaction.Prefetch(
          kRows, [&](std::size_t row) -> std::string_view { return key = Key(name_of(row)); }));
      for (std::size_t row = 0; row <= kRows; ++row) {
        std::string value = "absent";
        SHEAF_TRY(transaction.Get(Key(name_of(row)), value));
        EXPECT_EQ(value, row == stored ? "stored" : "absent") << stored;
        transaction.Put(Key(name_of(row)), "own");
        SHEAF_TRY(transaction.Get(Key(name_of(row)), value));
        EXPECT_EQ(value, "own");
      }
      return {};
    }));
  }
}

TEST_F(EngineTest, TheFormatMarkOnlyRisesAndOutlastsTheProcess) {
  {
    const Gate::Hold hold = Must(engine->gate().Close(SessionMode::kBlocking));
    Must(Transact(*session, {"a."}, [&](Transaction&) { return engine->RaiseFormat(2); }));
  }
  Must(engine->RaiseFormat(kFirstFormat));
  EXPECT_EQ(engine->format(), 2);
  Reopen();
  EXPECT_EQ(engine->format(), 2);
}

TEST_F(EngineTest, ConcurrentPointReadsNeverSeePartOfACommit) {
  InParallel(3, [&](int thread) {
    const auto own = engine->OpenSession(SessionMode::kBlocking);
    for (int step = 1; step <= Rounds(300); ++step) {
      if (thread == 0) {
        Must(Transact(*own, {"a.", "b."}, [&](Transaction& transaction) {
          for (const char* name : {"a.", "b."}) transaction.Put(Key(name), std::to_string(step));
          return Status();
        }));
        continue;
      }
      const int first = std::stoi(Read(*own, thread == 1 ? "a." : "b.").value_or("0"));
      ASSERT_GE(std::stoi(Read(*own, thread == 1 ? "b." : "a.").value_or("0")), first);
    }
  });
}

}  // namespace
}  // namespace sheaf::engine

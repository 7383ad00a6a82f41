#pragma once

#include "engine/rocks/rocks_engine.h"
#include "store/items/items.h"
#include "store/jobs/job.h"
#include "store/keys/keys.h"
#include "store/scan/scan.h"
#include "tests/support/results.h"
#include "tests/support/sandbox.h"

namespace sheaf::store {

// A path in the container bigdata.
inline Path At(std::string_view inside) {
  return Must(Path::Parse("bigdata/" + std::string(inside)));
}

// Writes an item whose one attribute is `v`.
inline void PutNumber(Session& session, std::string_view path, std::int64_t v,
                      std::optional<std::int64_t> time_to_live = {}) {
  const Attribute attribute{"v", Value::Int(v)};
  Must(WriteItem(session, At(path), {.attributes = {&attribute, 1}, .time_to_live = time_to_live}));
}

inline std::int64_t NumberIn(const ItemView& item) { return item.Find("v").value().as_int(); }

// Runs the jobs in turn until none has more to do, and returns how many rows they read.
inline std::uint64_t RunJobs(Session& session, std::span<const std::unique_ptr<Job>> jobs) {
  std::uint64_t rows_read = 0;
  for (const std::unique_ptr<Job>& job : jobs) {
    for (bool has_more = true; has_more;) {
      const Job::Progress progress = Must(job->Step(session));
      rows_read += progress.rows_read;
      has_more = progress.has_more;
    }
  }
  return rows_read;
}

// Has a new store, whose clock stands still.
class StoreTest : public testing::Test {
 protected:
  StoreTest() { Reopen(); }

  void Reopen() {
    jobs_ = MakeJobs();
    session_.reset();
    store_.reset();
    engine_.reset();
    engine_ = Must(engine::rocks::OpenRocksEngine({.folder = folder_.path(),
                                                   .format = kFormat,
                                                   .memory_bytes = 32 * limits::kMiB,
                                                   .clock = &clock}));
    store_ = Must(Store::Open(*engine_, {.region_bytes = region_bytes, .clock = &clock}));
    session_ = std::make_unique<Session>(*store_, engine::SessionMode::kBlocking);
  }

  Store& store() { return *store_; }
  Session& session() { return *session_; }

  std::uint64_t RunJobs() { return store::RunJobs(session(), jobs_); }

  std::size_t StoredRows(engine::KeyRange range = {"\1", "\xFF"}) {
    std::size_t rows = 0;
    Must(Must(session().engine().Snapshot())->ForEach(std::move(range), [&](auto, auto) {
      return Result<bool>(++rows > 0);
    }));
    return rows;
  }
  std::size_t RowsIn(Space space) { return StoredRows(RangeOf(space)); }

  ManualClock clock;
  std::uint64_t region_bytes = 2 * limits::kKiB;  // From the next `Reopen` on.

 private:
  TemporaryFolder folder_;
  std::unique_ptr<engine::Engine> engine_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Session> session_;
  std::vector<std::unique_ptr<Job>> jobs_;
};

}  // namespace sheaf::store

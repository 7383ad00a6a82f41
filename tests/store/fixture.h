#pragma once

#include "engine/rocks/rocks_engine.h"
#include "store/items/items.h"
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

// Has a new store, whose clock stands still.
class StoreTest : public testing::Test {
 protected:
  StoreTest() { Reopen(); }

  void Reopen() {
    session_.reset();
    store_.reset();
    engine_.reset();
    engine_ = Must(engine::OpenRocksEngine({.folder = folder_.path(),
                                            .format = kFormat,
                                            .memory_bytes = 32 * limits::kMiB,
                                            .clock = &clock}));
    store_ = Must(Store::Open(*engine_, {.region_bytes = 2 * limits::kKiB, .clock = &clock}));
    session_ = std::make_unique<Session>(*store_, engine::SessionMode::kBlocking);
  }

  Store& store() { return *store_; }
  Session& session() { return *session_; }

  ManualClock clock;

 private:
  TemporaryFolder folder_;
  std::unique_ptr<engine::Engine> engine_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Session> session_;
};

}  // namespace sheaf::store

#include "engine/rocks/background_yield.h"

#include <rocksdb/listener.h>
#include <rocksdb/table_properties.h>

#include <atomic>
#include <thread>

namespace sheaf::engine::rocks {
namespace {

// About a quarter of a millisecond's work.
constexpr std::uint32_t kBlocksPerYield = 3;

class StallListener final : public rocksdb::EventListener {
 public:
  void OnStallConditionsChanged(const rocksdb::WriteStallInfo& stall) override {
    writes_wait = stall.condition.cur != rocksdb::WriteStallCondition::kNormal;
  }

  std::atomic<bool> writes_wait = false;
};

// It collects nothing, but is the one hook that RocksDB calls for each block that it writes.
class YieldingCollector final : public rocksdb::TablePropertiesCollector {
 public:
  explicit YieldingCollector(const StallListener& stalls) : stalls_(stalls) {}

  const char* Name() const override { return "sheaf.Yielding"; }

  void BlockAdd(std::uint64_t, std::uint64_t, std::uint64_t) override {
    if (++blocks_ % kBlocksPerYield == 0 && !stalls_.writes_wait) std::this_thread::yield();
  }

  rocksdb::Status AddUserKey(const rocksdb::Slice&, const rocksdb::Slice&, rocksdb::EntryType,
                             rocksdb::SequenceNumber, std::uint64_t) override {
    return {};
  }
  rocksdb::Status Finish(rocksdb::UserCollectedProperties*) override { return {}; }
  rocksdb::UserCollectedProperties GetReadableProperties() const override { return {}; }

 private:
  const StallListener& stalls_;
  std::uint64_t blocks_ = 0;
};

class YieldingCollectors final : public rocksdb::TablePropertiesCollectorFactory {
 public:
  const char* Name() const override { return "sheaf.Yielding"; }

  rocksdb::TablePropertiesCollector* CreateTablePropertiesCollector(Context) override {
    return new YieldingCollector(*stalls);
  }

  const std::shared_ptr<StallListener> stalls = std::make_shared<StallListener>();
};

}  // namespace

void YieldInBackgroundWork(rocksdb::Options& options) {
  const auto collectors = std::make_shared<YieldingCollectors>();
  options.table_properties_collector_factories.push_back(collectors);
  options.listeners.push_back(collectors->stalls);
}

}  // namespace sheaf::engine::rocks

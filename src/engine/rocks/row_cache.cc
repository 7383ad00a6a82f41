#include "engine/rocks/row_cache.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <boost/intrusive/list.hpp>
#include <mutex>

#include "base/hash.h"
#include "base/metrics.h"

namespace sheaf::engine::rocks {
namespace {

constexpr int kShardBits = 6;
constexpr std::size_t kShards = 1 << kShardBits;
constexpr std::size_t kLargestValueBytes = 128 * limits::kKiB;

using QueueHook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

// One allocation: the key and then the value follow this header.
struct Row : QueueHook {
  std::uint32_t hash;
  std::uint32_t value_size;
  std::uint32_t value_capacity;
  std::uint16_t key_size;
  bool was_used = false;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  std::string_view key() { return {bytes(), key_size}; }
  std::string_view value() { return {bytes() + key_size, value_size}; }

  // Includes a share of the hash table, and the allocator's rounding.
  std::size_t charge() const { return (sizeof(Row) + key_size + value_capacity) * 9 / 8 + 16; }
};

struct Probe {
  explicit Probe(std::string_view key) : key(key), hash(Hash(key)) {}
  std::size_t shard() const { return hash >> (64 - kShardBits); }

  std::string_view key;
  std::uint64_t hash;
};

// Stands for the first row that may have a key, which is found without reading any.
struct Guess {
  std::uint64_t hash = 0;
};

void PrefetchLines(const Row* row, std::initializer_list<int> lines) {
  for (const int line : lines) __builtin_prefetch(reinterpret_cast<const char*>(row) + 64 * line);
}

struct RowHash {
  using is_transparent = void;
  std::size_t operator()(const Row* row) const { return row->hash; }
  std::size_t operator()(const Probe& probe) const {
    return static_cast<std::uint32_t>(probe.hash);
  }
  std::size_t operator()(Guess guess) const { return static_cast<std::uint32_t>(guess.hash); }
};

struct RowEqual {
  using is_transparent = void;
  bool operator()(const Row* a, const Row* b) const { return a == b; }
  bool operator()(const Probe& probe, Row* row) const { return (*this)(row, probe); }
  bool operator()(Row* row, const Probe& probe) const {
    // A lookup mostly waits for memory, so the value is fetched together with the key.
    PrefetchLines(row, {1, 2, 3});
    return row->key() == probe.key;
  }
  bool operator()(Guess, Row*) const { return true; }
  bool operator()(Row*, Guess) const { return true; }
};

}  // namespace

// Evicts the oldest row, but gives one that was used since its last turn a second chance.
class alignas(64) RowCache::Shard {
 public:
  ~Shard() {
    queue_.clear_and_dispose([](Row* row) { operator delete(row); });
  }

  bool Get(const Probe& probe, std::string& value) {
    const std::lock_guard lock(mutex_);
    rows_.prefetch(probe);
    const auto found = rows_.find(probe);
    if (found == rows_.end()) return false;
    (*found)->was_used = true;
    value.assign((*found)->value());
    return true;
  }

  void PrefetchSlot(Guess guess) {
    const std::lock_guard lock(mutex_);
    rows_.prefetch(guess);
  }

  void PrefetchRow(Guess guess) {
    const std::lock_guard lock(mutex_);
    if (const auto found = rows_.find(guess); found != rows_.end())
      PrefetchLines(*found, {0, 1, 2, 3});
  }

  void Put(const Probe& probe, std::string_view value, std::size_t budget) {
    const std::lock_guard lock(mutex_);
    if (const auto found = rows_.find(probe); found != rows_.end()) {
      Row& row = **found;
      if (value.size() <= row.value_capacity && value.size() >= row.value_capacity / 2) {
        return Store(row, value);
      }
      Remove(row);
    }
    if (value.size() > std::min(kLargestValueBytes, budget / 2)) return;

    // A little slack lets a value that grows by a few bytes stay in place.
    const std::size_t size = (sizeof(Row) + probe.key.size() + value.size() + 15) & ~15u;
    Row& row = *new (operator new(size)) Row;
    row.hash = static_cast<std::uint32_t>(probe.hash);
    row.key_size = probe.key.size();
    row.value_capacity = size - sizeof(Row) - row.key_size;
    probe.key.copy(row.bytes(), row.key_size);
    Store(row, value);
    used_bytes_ += row.charge();
    EvictDownTo(budget);
    rows_.insert(&row);
    queue_.push_back(row);
  }

  void Erase(const Probe& probe) {
    const std::lock_guard lock(mutex_);
    if (const auto found = rows_.find(probe); found != rows_.end()) Remove(**found);
  }

  void EraseRange(const KeyRange& range) {
    const std::lock_guard lock(mutex_);
    for (auto next = queue_.begin(); next != queue_.end();) {
      Row& row = *next++;
      if (range.Contains(row.key())) Remove(row);
    }
  }

  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return rows_.size();
  }

  void Trim(std::size_t budget) {
    const std::lock_guard lock(mutex_);
    EvictDownTo(budget);
  }

 private:
  static void Store(Row& row, std::string_view value) {
    value.copy(row.bytes() + row.key_size, value.size());
    row.value_size = value.size();
  }

  void Remove(Row& row) {
    used_bytes_ -= row.charge();
    rows_.erase(&row);
    queue_.erase(queue_.iterator_to(row));
    operator delete(&row);
  }

  void EvictDownTo(std::size_t budget) {
    while (used_bytes_ > budget && !queue_.empty()) {
      Row& oldest = queue_.front();
      if (std::exchange(oldest.was_used, false)) {
        queue_.splice(queue_.end(), queue_, queue_.begin());
      } else {
        Remove(oldest);
      }
    }
  }

  std::mutex mutex_;
  absl::flat_hash_set<Row*, RowHash, RowEqual> rows_;
  boost::intrusive::list<Row> queue_;
  std::size_t used_bytes_ = 0;
};

RowCache::RowCache(std::size_t budget_bytes)
    : shards_(std::make_unique<Shard[]>(kShards)),
      budget_(budget_bytes),
      shard_budget_(budget_bytes / kShards) {}

RowCache::~RowCache() = default;

bool RowCache::Get(std::string_view key, std::string& value) {
  const Probe probe(key);
  const bool found = shards_[probe.shard()].Get(probe, value);
  (found ? metrics::cache_hits : metrics::cache_misses).Add();
  return found;
}

void RowCache::Prefetch(std::size_t count, PointReader::KeyAt key_at) {
  // More would leave the processor's cache before they are read.
  std::array<std::pair<Shard*, Guess>, 256> guesses;
  std::size_t used = 0;
  for (std::size_t i = 0; i < std::min(count, guesses.size()); ++i) {
    const Probe probe(key_at(i));
    if (probe.key.empty()) continue;
    const auto [shard, guess] = guesses[used++] = {&shards_[probe.shard()], {probe.hash}};
    shard->PrefetchSlot(guess);
  }
  for (const auto& [shard, guess] : std::span(guesses).first(used)) shard->PrefetchRow(guess);
}

void RowCache::Put(std::string_view key, std::string_view value) {
  const Probe probe(key);
  shards_[probe.shard()].Put(probe, value, shard_budget_);
}

void RowCache::Erase(std::string_view key) {
  const Probe probe(key);
  shards_[probe.shard()].Erase(probe);
}

std::size_t RowCache::size() {
  std::size_t rows = 0;
  for (std::size_t i = 0; i < kShards; ++i) rows += shards_[i].size();
  return rows;
}

void RowCache::EraseRange(const KeyRange& range) {
  for (std::size_t i = 0; i < kShards; ++i) shards_[i].EraseRange(range);
}

void RowCache::LendBudget(std::size_t bytes) {
  shard_budget_ = (budget_ - bytes) / kShards;
  shards_[trims_++ % kShards].Trim(shard_budget_);
}

}  // namespace sheaf::engine::rocks

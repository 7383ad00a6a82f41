#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "engine/engine.h"

namespace sheaf::engine::rocks {

// The latest values of recently used rows, within a budget of bytes. A hit costs a tenth of a
// RocksDB lookup. Safe to use from any thread; the caller orders changes to one key.
class RowCache {
 public:
  explicit RowCache(std::size_t budget_bytes);
  ~RowCache();

  bool Get(std::string_view key, std::string& value);
  // Starts to bring these rows into the processor's cache, so that their Gets wait for memory once
  // rather than each in turn. An empty key stands for none.
  void Prefetch(std::size_t count, PointReader::KeyAt key_at);
  // A value that is too large to be worth keeping only evicts the old one.
  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);
  // The number of rows.
  std::size_t size();
  // Visits the whole cache.
  void EraseRange(const KeyRange& range);

  // Leaves this much of the budget to another cache, in place of what it left before. Each call
  // frees a part of the excess.
  void LendBudget(std::size_t bytes);

 private:
  class Shard;
  const std::unique_ptr<Shard[]> shards_;
  const std::size_t budget_;
  std::atomic<std::size_t> shard_budget_;
  std::atomic<std::size_t> trims_ = 0;
};

}  // namespace sheaf::engine::rocks

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

// Counts that any thread adds to for a few nanoseconds, and `/_/metrics` reads.
namespace sheaf::metrics {

// A copy of `Cell` for each few threads, so that they seldom write to one cache line.
template <typename Cell>
class Spread {
 public:
  Cell& mine() { return cells_[Index()].cell; }

  // Adds up what `count` reads from each copy.
  std::uint64_t Sum(const auto& count) const {
    std::uint64_t sum = 0;
    for (const Padded& padded : cells_) sum += count(padded.cell);
    return sum;
  }

 private:
  static constexpr std::size_t kCopies = 16;

  struct alignas(64) Padded {
    Cell cell{};
  };

  static std::size_t Index() {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t index = threads++ % kCopies;
    return index;
  }

  std::array<Padded, kCopies> cells_;
};

using Count = std::atomic<std::uint64_t>;

class Counter {
 public:
  void Add(std::uint64_t count = 1) { counts_.mine().fetch_add(count, std::memory_order_relaxed); }
  std::uint64_t total() const {
    return counts_.Sum([](const Count& count) { return count.load(); });
  }

 private:
  Spread<Count> counts_;
};

class Histogram {
 public:
  // Each bucket's longest duration. One more bucket takes the rest.
  static constexpr std::array<std::int64_t, 16> kBoundMicros = {
      25,     50,     100,    250,     500,     1000,      2500,      5000,
      10'000, 25'000, 50'000, 100'000, 250'000, 1'000'000, 5'000'000, 30'000'000};

  void Add(std::chrono::nanoseconds duration) {
    const auto* const bound = std::ranges::find_if(
        kBoundMicros, [&](std::int64_t micros) { return duration.count() <= micros * 1000; });
    Cell& cell = cells_.mine();
    cell.buckets[bound - kBoundMicros.begin()].fetch_add(1, std::memory_order_relaxed);
    cell.nanos.fetch_add(duration.count(), std::memory_order_relaxed);
  }

  std::uint64_t count(std::size_t bucket) const {
    return cells_.Sum([&](const Cell& cell) { return cell.buckets[bucket].load(); });
  }
  std::chrono::nanoseconds sum() const {
    return std::chrono::nanoseconds(cells_.Sum([](const Cell& cell) { return cell.nanos.load(); }));
  }

 private:
  struct Cell {
    Count nanos;
    std::array<Count, kBoundMicros.size() + 1> buckets;
  };

  Spread<Cell> cells_;
};

// What the engines count, for the whole process. docs/operations/server.md says what each means.
inline Histogram fsyncs;
inline Counter cache_hits;
inline Counter cache_misses;
inline Counter conflicts;

}  // namespace sheaf::metrics

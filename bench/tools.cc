// What the benchmark does to a store with RocksDB alone, opened with the server's options.

#include <rocksdb/db.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "engine/engine.h"
#include "engine/rocks/options.h"
#include "engine/rocks/recovery.h"

namespace sheaf::bench {
namespace {

using Stopwatch = std::chrono::steady_clock;

constexpr const char* kUsage =
    "usage: bench_tools compact ROCKSDB_FOLDER MEMORY_BYTES\n"
    "         Flushes and compacts the store of a stopped server.\n"
    "       bench_tools iterate ROCKSDB_FOLDER MEMORY_BYTES PASSES\n"
    "         Walks the largest table, cached, and prints the rows and seconds of each pass.\n";

// All of a key's header but its last byte, the slice, names the table.
constexpr std::size_t kTablePrefixBytes = engine::kKeyHeaderBytes - 1;

[[noreturn]] void Quit(const std::string& message) {
  std::fputs(message.c_str(), stderr);
  std::exit(EXIT_FAILURE);
}

void Require(const rocksdb::Status& status) {
  if (!status.ok()) Quit("bench_tools: " + status.ToString() + "\n");
}

std::int64_t Positive(const std::string& argument) {
  const std::int64_t number = ParseInt(argument).value_or(0);
  if (number <= 0) Quit(kUsage);
  return number;
}

void Compact(const rocksdb::Options& options, const std::string& folder) {
  engine::rocks::OpenedDb opened = nullptr;
  Require(rocksdb::DB::Open(options, folder, &opened));
  const std::unique_ptr<rocksdb::DB> db(std::exchange(opened, nullptr));
  rocksdb::CompactRangeOptions everything;
  everything.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  Require(db->CompactRange(everything, nullptr, nullptr));
  Require(db->Close());
}

// Reads every row, which also fills the block cache.
engine::KeyRange LargestTable(rocksdb::DB& db) {
  rocksdb::ReadOptions options;
  options.total_order_seek = true;
  const std::unique_ptr<rocksdb::Iterator> row(db.NewIterator(options));
  std::map<std::string, std::size_t> rows;
  for (row->SeekToFirst(); row->Valid(); row->Next()) {
    ++rows[std::string(row->key().ToStringView().substr(0, kTablePrefixBytes))];
  }
  Require(row->status());
  if (rows.empty()) Quit("bench_tools: the store is empty\n");
  const auto largest =
      std::ranges::max_element(rows, {}, [](const auto& table) { return table.second; });
  return engine::KeyRange::Prefixed(largest->first);
}

std::size_t CountRows(rocksdb::DB& db, const engine::KeyRange& range) {
  const rocksdb::Slice end(range.end);
  rocksdb::ReadOptions options;
  options.total_order_seek = true;
  options.iterate_upper_bound = &end;
  const std::unique_ptr<rocksdb::Iterator> row(db.NewIterator(options));
  std::size_t rows = 0;
  for (row->Seek(range.begin); row->Valid(); row->Next()) rows += row->value().empty() ? 0 : 1;
  Require(row->status());
  return rows;
}

// Opens the store read-only, so an idle server may have it open too.
void Iterate(const rocksdb::Options& options, const std::string& folder, std::int64_t passes) {
  engine::rocks::OpenedDb opened = nullptr;
  Require(rocksdb::DB::OpenForReadOnly(options, folder, &opened));
  const std::unique_ptr<rocksdb::DB> db(std::exchange(opened, nullptr));
  const engine::KeyRange table = LargestTable(*db);
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    const auto start = Stopwatch::now();
    const std::size_t rows = CountRows(*db, table);
    std::printf("%zu %.9f\n", rows,
                std::chrono::duration<double>(Stopwatch::now() - start).count());
  }
}

void Run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) Quit(kUsage);
  auto options =
      engine::rocks::MakeRocksDbOptions(engine::rocks::MemoryPlan(Positive(arguments[2])));
  options.create_if_missing = false;
  if (arguments[0] == "compact" && arguments.size() == 3) {
    Compact(options, arguments[1]);
  } else if (arguments[0] == "iterate" && arguments.size() == 4) {
    Iterate(options, arguments[1], Positive(arguments[3]));
  } else {
    Quit(kUsage);
  }
}

}  // namespace
}  // namespace sheaf::bench

int main(int argc, char** argv) { sheaf::bench::Run({argv + 1, argv + argc}); }

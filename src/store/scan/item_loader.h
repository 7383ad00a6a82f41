#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "store/catalog/table.h"
#include "store/index/entries.h"
#include "store/jobs/job.h"
#include "store/scan/ordered_scan.h"

namespace sheaf::store {

// An index's entry if the scan has a seek, and otherwise an item's row.
struct FoundRow {
  const Table* table = nullptr;
  std::string_view key;
  std::string_view value;
  std::size_t key_bytes = 0;  // See OrderedRun.
};

// Turns the rows that one step of a scan finds into the items that match, and gives those to a
// sink.
class ItemLoader {
 public:
  // The items of up to this many entries are worth fetching together.
  static constexpr std::size_t kEntriesPerFetch = 256;

  ItemLoader(Session& session, engine::Reader& reader, const OrderedScan& scan, DirectorySink sink)
      : session_(session), reader_(reader), scan_(scan), sink_(sink) {}

  // Says that these entries are about to be offered.
  Status Prefetch(std::span<const FoundRow> entries);
  // Returns whether the step goes on: the sink wants more, and the budget is not spent.
  Result<bool> Offer(const FoundRow& row);

  std::uint64_t rows_read() const { return rows_read_; }

 private:
  bool IsBudgetSpent() const;
  void EnterDirectory(const Table& table);
  bool NeedsItem(const StoredEntry& entry) const;
  std::string_view KeyOfItem(const StoredEntry& entry);
  // Each of these two sets `item_`, and returns whether that is a live row.
  Result<bool> LoadEntry(const FoundRow& row);
  Result<bool> LoadRecord(std::string_view key, std::string_view row);

  Session& session_;
  engine::Reader& reader_;
  const OrderedScan& scan_;
  const DirectorySink sink_;
  const Nanos now_ = session_.store().Now();
  const Stopwatch stopwatch_;
  std::uint64_t rows_read_ = 0;
  std::size_t bytes_read_ = 0;

  const Table* table_ = nullptr;
  bool is_covered_ = false;
  std::string item_key_;
  std::string record_;
  std::string long_record_;
  ItemView item_;
  NameBuffer name_;
  KeyAttributes keys_;
};

}  // namespace sheaf::store

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "store/catalog/table.h"
#include "store/scan/ordered_scan.h"

namespace sheaf::store {

// A range of entries or of items that is in the order of a scan already. A row's place in that
// order is `lead` and then the bytes of its key from `tail_at`, before which all the keys are
// alike.
struct OrderedRun {
  const Table* table = nullptr;
  engine::KeyRange keys;
  std::size_t tail_at = 0;
  std::string lead;
  // Unless it is 0, only the named items belong to it whose key has this many bytes.
  std::size_t key_bytes = 0;

  std::string PlaceOf(std::string_view key) const {
    return std::string(lead).append(key.substr(tail_at));
  }
};

// Adds the runs, none of them empty, that hold the scan's rows in one resolved directory.
Status AddOrderedRuns(const OrderedScan& scan, const Table& table, std::vector<OrderedRun>& runs);

// One page of a scan whose runs are these, in a snapshot in which its index is ready.
Result<ScanPage> ScanRuns(Session& session, engine::Reader& reader, const OrderedScan& scan,
                          std::vector<OrderedRun> runs, DirectorySink sink);

}  // namespace sheaf::store

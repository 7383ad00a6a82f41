#pragma once

#include <span>
#include <string>
#include <string_view>

#include "store/items/items.h"
#include "store/scan/scan.h"

namespace sheaf::store {

struct Operation {
  enum class Kind : std::uint8_t { kWrite, kCheck, kMove, kGet, kScan };

  Kind kind = Kind::kWrite;
  PathView table;
  ItemRef item;  // A scan has none.
  ItemRef to;    // kMove: the new place in the same table.
  Write write;   // kCheck uses its condition alone.
  // kScan: needs a sharding key, and takes bounds, a filter and a direction.
  const ScanSpec* scan = nullptr;
  std::uint64_t limit = 0;  // kScan: 0 for none.
};

struct TransactionRequest {
  // Their tables, and those of the tokens, are in this container.
  PathView container;
  std::span<const Operation> operations;
  // ReadTokens of earlier replies; kStaleToken if what one saw has changed.
  std::span<const std::string_view> if_unchanged;
  // Empty for none. A repeat gets the first reply, provided that its fingerprint is the same.
  std::string_view idempotency_token;
  std::uint64_t fingerprint = 0;
  bool cross_group = false;
};

// Builds the reply while the transaction runs, so that it can be checked and stored before the
// commit. Operations are numbered from 0, and each ends with exactly one call that takes no item.
class ReplyWriter {
 public:
  virtual ~ReplyWriter() = default;

  // Starts, or starts again.
  virtual void Begin() = 0;
  virtual void Done(std::size_t operation) = 0;
  virtual void Got(std::size_t operation, const ItemView* item, std::string_view token) = 0;
  virtual void ScanItem(std::size_t operation, const ItemView& item) = 0;
  virtual void Scanned(std::size_t operation, bool complete, std::string_view token) = 0;
  virtual void End() = 0;

  // The reply so far. The store replaces it to repeat an earlier one.
  virtual std::string& text() = 0;
};

// Runs the operations in order, each seeing those before it, and commits all or none. Strictly
// serializable with every other write. An error names the operation that caused it, if one did.
// Returns how many rows its scans read.
Result<std::uint64_t> Transact(Session& session, const TransactionRequest& request,
                               ReplyWriter& reply);

}  // namespace sheaf::store

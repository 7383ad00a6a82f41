#pragma once

#include <string>
#include <string_view>

#include "store/items/edit.h"

// The records of committed transactions. They lie apart from the tables, so that no rename, drop or
// replacement of a table can lose one. They are filed by the period in which they were written, so
// that old ones go as one range.
namespace sheaf::store {

// A token belongs to the path and the row group of its transaction's first operation. Whoever holds
// that group, or the catalog if the table is missing, is alone in reaching the record.
class IdempotencyRecord {
 public:
  IdempotencyRecord(Edit& edit, const Table& table, std::string_view label, std::string_view token,
                    std::uint64_t fingerprint)
      : edit_(edit), table_(table), label_(label), token_(token), fingerprint_(fingerprint) {}

  // Whether this request was committed before; if so, `reply` is replaced by the first reply.
  // kInvalidArgument if the token was used for another request.
  Result<bool> Recall(std::string& reply);
  Status Remember(std::string_view reply);

 private:
  ItemKey KeyIn(std::uint64_t period) const;
  ItemKey WithToken(std::string group) const;

  Edit& edit_;
  const Table& table_;
  const std::string_view label_;
  const std::string_view token_;
  const std::uint64_t fingerprint_;
};

// The rows of the periods whose records have all expired.
engine::KeyRange ExpiredIdempotencyRecords(Nanos now);

}  // namespace sheaf::store

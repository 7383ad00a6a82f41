#pragma once

#include <string>
#include <string_view>

#include "store/edit.h"

namespace sheaf::store {

// The record of a committed transaction: a private row of its first group that expires like an
// item.
class IdempotencyRecord {
 public:
  IdempotencyRecord(Edit& edit, Table& table, std::string_view group, std::string_view token,
                    std::uint64_t fingerprint)
      : edit_(edit), table_(table), group_(group), token_(token), fingerprint_(fingerprint) {}

  // Whether this request was committed before; if so, `reply` is replaced by the first reply.
  // kInvalidArgument if the token was used for another request.
  Result<bool> Recall(std::string& reply);
  // Call it after `Recall`.
  Status Remember(std::string_view reply);

 private:
  std::string Key() const;

  Edit& edit_;
  Table& table_;
  const std::string_view group_;
  const std::string_view token_;
  const std::uint64_t fingerprint_;
  StoredItem stored_;
};

}  // namespace sheaf::store

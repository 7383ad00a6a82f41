#pragma once

#include <forward_list>

#include "api/v3io/call.h"
#include "store/items/transaction.h"

// The entries of Operations, in Transact and BatchWriteItem.
namespace sheaf::v3io {

struct DecodedOperation {
  store::Operation operation;
  const Projection* projection = nullptr;  // For a Get or a Scan.
};

// Its results refer to it, and to the call.
class OperationDecoder {
 public:
  // A batch has only writes, and only on the URL's table.
  enum class Use : std::uint8_t { kTransaction, kBatch };

  OperationDecoder(Call& call, Use use) : call_(call), use_(use) {}

  Result<DecodedOperation> Decode(Json entry);

 private:
  Status DecodeKind(std::string_view kind, const Members& members, DecodedOperation& decoded);
  Status DecodeScan(const Members& members, DecodedOperation& decoded);
  Result<PathView> TableOf(const Members& members);

  Call& call_;
  const Use use_;
  std::forward_list<Path> tables_;
};

}  // namespace sheaf::v3io

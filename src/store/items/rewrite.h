#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "store/catalog/table.h"
#include "store/items/items.h"

// Transactions whose caller decides what each item becomes, once it has seen the item.
namespace sheaf::store {

// The calls come in this order, from `Locate` or from `Begin` again whenever the transaction
// restarts. None may call the store. An error from any ends the transaction, with nothing written.
class Rewriter {
 public:
  virtual ~Rewriter() = default;

  // Names each item, given its table, which may be missing. No two may be the same.
  virtual Status Locate(std::span<const Table* const> tables, std::span<ItemRef> items) = 0;
  virtual void Begin() = 0;
  // Null leaves the item as it is. `item` is null if there is none, and the write may refer to it.
  virtual Result<const Write*> Decide(std::size_t index, const Table& table,
                                      const ItemView* item) = 0;
  // Comes before the commit, so that the reply can be stored with it.
  virtual Status Finish(std::string& reply) = 0;
};

struct RewriteRequest {
  std::span<const PathView> tables;  // That of each item. All are in one container.
  // Empty for none. It is one token throughout the container. A repeat gets the first reply, or
  // kStaleToken if its fingerprint differs.
  std::string_view idempotency_token;
  std::uint64_t fingerprint = 0;
};

// Commits all the writes or none, and is strictly serializable with every other write. The error of
// a write that the store refuses has its index as the `operation`.
Status RewriteItems(Session& session, const RewriteRequest& request, Rewriter& rewriter,
                    std::string& reply);

}  // namespace sheaf::store

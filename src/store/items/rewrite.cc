#include "store/items/rewrite.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/hash.h"
#include "store/catalog/directory.h"
#include "store/items/idempotency.h"
#include "store/items/run_edit.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kNonBlockingRewrites = 64;
// Tokens share this many locks, so that a cluster keeps no guard for each.
constexpr std::uint64_t kTokenGroups = 16'384;

class Rewrite {
 public:
  Rewrite(const RewriteRequest& request, Rewriter& rewriter, std::string& reply)
      : request_(request), rewriter_(rewriter), reply_(reply), items_(request.tables.size()) {
    for (const PathView path : request.tables) {
      if (std::ranges::count(tables_, path, &Table::path) == 0) tables_.push_back({path});
    }
    for (const PathView path : request.tables) {
      table_of_item_.push_back(&*std::ranges::find(tables_, path, &Table::path));
    }
    if (request.idempotency_token.empty()) return;
    // No name holds the first byte, so no item shares the group.
    token_label_ = fmt::format("\1{}", Hash(request.idempotency_token) % kTokenGroups);
  }

  Status Run(Session& session) {
    return RunEdit(
        session, tables_, [&](GroupSet& groups) { return NameGroups(groups); },
        [&](Edit& edit) { return Body(edit); });
  }

 private:
  Table Root() const {
    const Table& any = tables_.front();
    return {.path = any.path.root(), .container = any.container, .id = RootOf(any.container)};
  }

  Status NameGroups(GroupSet& groups) {
    SHEAF_TRY(rewriter_.Locate(table_of_item_, items_));
    for (std::size_t i = 0; i < items_.size(); ++i)
      groups.AddGroupOf(*table_of_item_[i], items_[i]);
    if (!token_label_.empty()) groups.AddLabelled(Root(), token_label_);
    return {};
  }

  Status Body(Edit& edit) {
    if (items_.size() > 1) {
      SHEAF_TRY(edit.Prefetch(
          items_.size(), [&](std::size_t i) { return std::pair(table_of_item_[i], items_[i]); }));
    }
    if (token_label_.empty()) return WriteAll(edit);
    const Table root = Root();
    IdempotencyRecord record(edit, root, token_label_, request_.idempotency_token,
                             request_.fingerprint);
    const Result<bool> repeats = record.Recall(reply_);
    if (!repeats && repeats.error().code == Code::kInvalidArgument) return Fail(Code::kStaleToken);
    if (!repeats) return Fail(repeats.error());
    if (*repeats) return {};
    SHEAF_TRY(WriteAll(edit));
    return record.Remember(reply_);
  }

  Status WriteAll(Edit& edit) {
    rewriter_.Begin();
    Committer& committer = edit.committer();
    if (items_.size() > 1) committer.DeferUniqueChecks();
    std::vector<std::uint32_t> item_of_check;
    for (std::uint32_t i = 0; i < items_.size(); ++i) {
      Table& table = *table_of_item_[i];
      SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, items_[i]));
      SHEAF_ASSIGN(const Write* const write, rewriter_.Decide(i, table, item));
      if (write != nullptr) {
        Result<Nanos> written = edit.ApplyToCurrent(table, *write);
        if (!written) return Fail({written.error().code, std::move(written.error().detail), i});
        item_of_check.resize(committer.deferred_count(), i);
      }
      if (edit.read_bytes() + edit.written_bytes() > limits::kMiB) {
        SHEAF_TRY(edit.session().RequireBlocking());
      }
    }
    SHEAF_TRY(rewriter_.Finish(reply_));
    Status checked = committer.CheckDeferred();
    if (!checked && checked.error().operation) {
      checked.error().operation = item_of_check[*checked.error().operation];
    }
    return checked;
  }

  const RewriteRequest& request_;
  Rewriter& rewriter_;
  std::string& reply_;
  absl::InlinedVector<Table, 2> tables_;
  absl::InlinedVector<Table*, 2> table_of_item_;
  absl::InlinedVector<ItemRef, 2> items_;
  std::string token_label_;
};

}  // namespace

Status RewriteItems(Session& session, const RewriteRequest& request, Rewriter& rewriter,
                    std::string& reply) {
  if (request.tables.size() > kNonBlockingRewrites) SHEAF_TRY(session.RequireBlocking());
  return Rewrite(request, rewriter, reply).Run(session);
}

}  // namespace sheaf::store

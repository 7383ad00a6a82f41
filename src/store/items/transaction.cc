#include "store/items/transaction.h"

#include <algorithm>

#include "base/text.h"
#include "store/items/idempotency.h"
#include "store/items/read_token.h"
#include "store/keys/keys.h"
#include "store/scan/row_walk.h"
#include "store/scan/table_scan.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kNonBlockingOperations = 64;

Failure InOperation(std::size_t index, Error error) {
  error.operation = index;
  return Fail(std::move(error));
}

// The tables and groups that a request spans. The first group is the first operation's.
class Span {
 public:
  explicit Span(bool cross_group) : cross_group_(cross_group) {}

  Status Add(PathView path, std::string_view key) {
    const GroupRef group{IndexOf(path), key};
    if (std::ranges::find(groups, group) != groups.end()) return {};
    if (group.table == tables.size()) tables.push_back({path});
    groups.push_back(group);
    if (!cross_group_ && groups.size() > 1) {
      return Invalid(
          "the request spans two row groups, {} and {}. Nothing was written. Give the items one "
          "sharding key, the part of the name before the first period, or set CrossGroup to true",
          Describe(groups[0]), Describe(groups[1]));
    }
    if (groups.size() > limits::kGroupsPerTransaction) {
      return Fail(Code::kTooLarge,
                  "the request spans at least {} row groups and the limit is {}; split it",
                  groups.size(), limits::kGroupsPerTransaction);
    }
    return {};
  }

  Table& TableAt(PathView path) { return tables[IndexOf(path)]; }

  std::vector<Table> tables;
  std::vector<GroupRef> groups;

 private:
  std::size_t IndexOf(PathView path) const {
    return std::ranges::find(tables, path, &Table::path) - tables.begin();
  }

  std::string Describe(const GroupRef& group) const {
    if (tables.size() == 1) return Quote(group.key);
    return fmt::format("{} of {}", Quote(group.key), Quote(tables[group.table].path.text()));
  }

  const bool cross_group_;
};

class Execution {
 public:
  Execution(const TransactionRequest& request, ReplyWriter& reply)
      : request_(request),
        reply_(reply),
        reply_limit_(request.idempotency_token.empty() ? limits::kReplyBytes
                                                       : limits::kIdempotentReplyBytes),
        span_(request.cross_group) {}

  Result<std::uint64_t> Run(Session& session) {
    for (std::size_t i = 0; i < request_.operations.size(); ++i) {
      if (Status added = AddOperation(request_.operations[i]); !added) {
        return InOperation(i, std::move(added.error()));
      }
    }
    // The span refers to the tokens, so they must not move.
    tokens_.reserve(request_.if_unchanged.size());
    for (const std::string_view text : request_.if_unchanged) {
      if (Status added = AddToken(text); !added) {
        return Within("IfUnchanged", std::move(added.error()));
      }
    }
    if (span_.tables.empty()) span_.tables.push_back({request_.container});
    SHEAF_TRY(RunEdit(session, span_.tables, span_.groups, [&](Edit& edit) { return Body(edit); }));
    return rows_read_;
  }

 private:
  Status AddOperation(const Operation& operation) {
    using enum Operation::Kind;
    writes_ |= operation.kind == kWrite || operation.kind == kMove;
    const std::string_view name =
        operation.kind == kScan ? *operation.scan->sharding_key : operation.name;
    SHEAF_TRY(span_.Add(operation.table, ShardingKeyOf(name)));
    return operation.kind == kMove ? span_.Add(operation.table, ShardingKeyOf(operation.to))
                                   : Status();
  }

  Status AddToken(std::string_view text) {
    SHEAF_ASSIGN(tokens_.emplace_back(), ReadToken::Parse(text));
    const ReadToken& token = tokens_.back();
    if (token.table.view().container() != request_.container.text()) {
      return Invalid("a ReadToken is from the container {}, and a transaction stays within one",
                     Quote(token.table.view().container()));
    }
    return span_.Add(token.table, token.group);
  }

  Status Body(Edit& edit) {
    rows_read_ = 0;
    SHEAF_TRY(Prefetch(edit));
    std::optional<IdempotencyRecord> record;
    if (!request_.idempotency_token.empty() && !span_.groups.empty()) {
      record.emplace(edit, span_.tables.front(), span_.groups.front().key,
                     request_.idempotency_token, request_.fingerprint);
      SHEAF_ASSIGN(const bool repeats, record->Recall(reply_.text()));
      if (repeats) return {};
    }
    SHEAF_TRY(CheckTokens(edit));
    reply_.Begin();
    for (std::size_t i = 0; i < request_.operations.size(); ++i) {
      Status done = Perform(edit, i);
      if (done) done = CheckWork(edit);
      if (done) done = CheckReplySize();
      if (!done) return InOperation(i, std::move(done.error()));
    }
    reply_.End();
    return record && writes_ ? record->Remember(reply_.text()) : Status();
  }

  Status Prefetch(Edit& edit) {
    std::string& key = edit.session().buffers.item.key;
    return edit.transaction().Prefetch(request_.operations.size(), [&](std::size_t index) {
      const Operation& operation = request_.operations[index];
      const Table& table = span_.TableAt(operation.table);
      if (!table.exists || operation.kind == Operation::Kind::kScan) return std::string_view();
      SetItemKey(key, table.directory.id, operation.name);
      return std::string_view(key);
    });
  }

  Status CheckTokens(Edit& edit) {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const ReadToken& token = tokens_[i];
      SHEAF_ASSIGN(const std::uint64_t digest, token.Measure(edit, span_.TableAt(token.table)));
      SHEAF_TRY(CheckWork(edit));
      if (digest != token.digest) {
        return Fail(Code::kStaleToken,
                    "what ReadToken {} saw in row group {} has changed. Nothing was written; read "
                    "again and retry",
                    i, Quote(token.group));
      }
    }
    return {};
  }

  Status CheckWork(Edit& edit) {
    if (reply_.text().size() + edit.read_bytes() + edit.written_bytes() > limits::kMiB) {
      SHEAF_TRY(edit.session().RequireBlocking());
    }
    if (edit.read_bytes() <= limits::kTransactionReadBytes) return {};
    return Fail(Code::kTooLarge,
                "the transaction reads at least {} bytes of items and the limit is {}; split it",
                edit.read_bytes(), limits::kTransactionReadBytes);
  }

  Status CheckReplySize() {
    if (reply_.text().size() <= reply_limit_) return {};
    return Fail(Code::kTooLarge,
                "the reply would have at least {} bytes and the limit is {}{}. Nothing was "
                "written; ask for fewer items or "
                "attributes",
                reply_.text().size(), reply_limit_,
                request_.idempotency_token.empty() ? "" : " with an IdempotencyToken");
  }

  Status Perform(Edit& edit, std::size_t index) {
    const Operation& operation = request_.operations[index];
    Table& table = span_.TableAt(operation.table);
    switch (operation.kind) {
      case Operation::Kind::kWrite:
        SHEAF_TRY(edit.Apply(table, operation.name, operation.write));
        break;
      case Operation::Kind::kMove:
        SHEAF_TRY(edit.Move(table, operation.name, table, operation.to));
        break;
      case Operation::Kind::kCheck: {
        SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, operation.name));
        SHEAF_ASSIGN(const bool holds, edit.Test(operation.write, item));
        if (!holds) return Fail(Code::kConditionFailed);
        break;
      }
      case Operation::Kind::kGet: {
        SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, operation.name));
        reply_.Got(index, item, ReadToken::OfItem(table.path, operation.name, item).Text());
        return {};
      }
      case Operation::Kind::kScan: return PerformScan(edit, table, index);
    }
    reply_.Done(index);
    return {};
  }

  Status PerformScan(Edit& edit, const Table& table, std::size_t index) {
    const Operation& operation = request_.operations[index];
    const ScanSpec& spec = *operation.scan;
    SHEAF_ASSIGN(const ScanPlan plan, PlanScan(spec));
    std::uint64_t count = 0;
    const auto add = [&](const ItemView& item) {
      reply_.ScanItem(index, item);
      return ++count != operation.limit && reply_.text().size() <= reply_limit_;
    };
    RowWalk walk(edit.transaction(), edit.session(), edit.now(), plan, spec, add);
    walk.SkipSchemaFiles();
    if (table.exists) {
      SHEAF_TRY(RequireNoPartitions(edit.transaction(), table.path, table.directory.id));
      SHEAF_TRY(walk.Walk(table.directory.id));
    }
    SHEAF_TRY(CheckReplySize());
    rows_read_ += walk.rows_read();
    edit.NoteRead(walk.bytes_read());

    ReadToken token{Path(table.path), std::string(ShardingKeyOf(*spec.sharding_key))};
    const std::size_t suffix_offset = PositionOfGroup(token.group).size();
    if (!plan.positions.empty()) {
      token.suffixes = {plan.positions.front().begin.substr(suffix_offset),
                        plan.positions.back().end.substr(suffix_offset)};
    }
    if (walk.cut()) {
      const std::string last = walk.last().position.substr(suffix_offset);
      spec.reverse ? token.suffixes.begin = last : token.suffixes.end = After(last);
    }
    SHEAF_ASSIGN(token.digest, token.Measure(edit, table));
    reply_.Scanned(index, !walk.cut(), token.Text());
    return {};
  }

  const TransactionRequest& request_;
  ReplyWriter& reply_;
  const std::size_t reply_limit_;
  Span span_;
  std::vector<ReadToken> tokens_;
  bool writes_ = false;
  std::uint64_t rows_read_ = 0;
};

}  // namespace

Result<std::uint64_t> Transact(Session& session, const TransactionRequest& request,
                               ReplyWriter& reply) {
  if (request.operations.size() + request.if_unchanged.size() > kNonBlockingOperations) {
    SHEAF_TRY(session.RequireBlocking());
  }
  return Execution(request, reply).Run(session);
}

}  // namespace sheaf::store

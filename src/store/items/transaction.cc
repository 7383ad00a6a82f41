#include "store/items/transaction.h"

#include <algorithm>

#include "base/text.h"
#include "store/items/idempotency.h"
#include "store/items/read_token.h"
#include "store/items/run_edit.h"
#include "store/scan/row_walk.h"
#include "store/scan/table_scan.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kNonBlockingOperations = 64;

Failure InOperation(std::size_t index, Error error) {
  error.operation = index;
  return Fail(std::move(error));
}

// The tables and groups that a request spans. The first of each is the first operation's.
class Footprint {
 public:
  struct RowGroup {
    const Table* table;
    std::string label;
  };

  explicit Footprint(bool cross_group) : cross_group_(cross_group) {}

  // Each table has a group, so `AddGroup` fails before it comes to one that is left out here.
  void AddTable(PathView path) {
    if (tables_.size() > limits::kGroupsPerTransaction) return;
    if (std::ranges::find(tables_, path, &Table::path) == tables_.end()) tables_.push_back({path});
  }

  // For a table that is resolved.
  Status AddGroup(const Table& table, std::string_view label) {
    const auto is_same = [&](const RowGroup& it) {
      return it.table == &table && it.label == label;
    };
    if (std::ranges::any_of(groups_, is_same)) return {};
    groups_.push_back({&table, std::string(label)});
    if (!cross_group_ && groups_.size() > 1) {
      return Invalid(
          "the request spans two row groups, {} and {}. Nothing was written. Give the items one "
          "sharding key{}, or set CrossGroup to true",
          Describe(groups_[0]), Describe(groups_[1]),
          table.definition.key_rule().is_declared()
              ? ""
              : ", the part of the name before the first period");
    }
    if (groups_.size() > limits::kGroupsPerTransaction) {
      return Fail(Code::kTooLarge,
                  "the request spans at least {} row groups and the limit is {}; split it",
                  groups_.size(), limits::kGroupsPerTransaction);
    }
    return {};
  }

  void ClearGroups() { groups_.clear(); }
  Table& TableAt(PathView path) { return *std::ranges::find(tables_, path, &Table::path); }
  std::span<Table> tables() { return tables_; }
  std::span<const RowGroup> groups() const { return groups_; }

 private:
  std::string Describe(const RowGroup& group) const {
    const std::string key = Quote(group.table->codec().ShardingKeyOfLabel(group.label));
    if (groups_[0].table == groups_[1].table) return key;
    return fmt::format("{} of {}", key, Quote(group.table->path.text()));
  }

  const bool cross_group_;
  std::vector<Table> tables_;
  std::vector<RowGroup> groups_;
};

class Execution {
 public:
  Execution(const TransactionRequest& request, ReplyWriter& reply)
      : request_(request),
        reply_(reply),
        reply_limit_(request.idempotency_token.empty() ? limits::kReplyBytes
                                                       : limits::kIdempotentReplyBytes),
        footprint_(request.cross_group) {}

  Result<std::uint64_t> Run(Session& session) {
    for (const Operation& operation : request_.operations) {
      writes_ |=
          operation.kind == Operation::Kind::kWrite || operation.kind == Operation::Kind::kMove;
      footprint_.AddTable(operation.table);
    }
    // The footprint refers to the tokens, so they must not move.
    tokens_.reserve(request_.if_unchanged.size());
    for (const std::string_view text : request_.if_unchanged) {
      if (Status added = AddToken(text); !added) {
        return Within("IfUnchanged", std::move(added.error()));
      }
    }
    if (footprint_.tables().empty()) footprint_.AddTable(request_.container);
    SHEAF_TRY(RunEdit(
        session, footprint_.tables(),
        [&](GroupSet& groups) { return NameGroups(session.state(), groups); },
        [&](Edit& edit) { return Body(edit); }));
    return rows_read_;
  }

 private:
  Status AddToken(std::string_view text) {
    SHEAF_ASSIGN(tokens_.emplace_back(), ReadToken::Parse(text));
    const ReadToken& token = tokens_.back();
    if (token.table.view().container() != request_.container.text()) {
      return Invalid("a ReadToken is from the container {}, and a transaction stays within one",
                     Quote(token.table.view().container()));
    }
    footprint_.AddTable(token.table);
    return {};
  }

  Status AddGroupsOf(SessionState& state, const Operation& operation) {
    const Table& table = footprint_.TableAt(operation.table);
    if (operation.kind == Operation::Kind::kScan) {
      SHEAF_ASSIGN(const std::string label,
                   table.codec().LabelOfShardingKey(*operation.scan->sharding_key));
      return footprint_.AddGroup(table, label);
    }
    const auto add = [&](const ItemRef& item) -> Status {
      SHEAF_TRY(table.Locate(item, state.other_key, state.other_name));
      return footprint_.AddGroup(table, LabelOf(state.other_key.bytes()));
    };
    SHEAF_TRY(add(operation.item));
    return operation.kind == Operation::Kind::kMove ? add(operation.to) : Status();
  }

  Status AddGroupOf(const ReadToken& token) {
    if (token.label.find(engine::kGroupEnd) != std::string::npos) {
      return Invalid("a ReadToken names no row group; send one from an earlier reply, unchanged");
    }
    return footprint_.AddGroup(footprint_.TableAt(token.table), token.label);
  }

  Status NameGroups(SessionState& state, GroupSet& groups) {
    footprint_.ClearGroups();
    for (std::size_t i = 0; i < request_.operations.size(); ++i) {
      if (Status added = AddGroupsOf(state, request_.operations[i]); !added) {
        return InOperation(i, std::move(added.error()));
      }
    }
    for (const ReadToken& token : tokens_) {
      if (Status added = AddGroupOf(token); !added) {
        return Within("IfUnchanged", std::move(added.error()));
      }
    }
    for (const auto& [table, label] : footprint_.groups()) groups.AddLabelled(*table, label);
    return {};
  }

  Status Body(Edit& edit) {
    rows_read_ = 0;
    SHEAF_TRY(Prefetch(edit));
    std::optional<IdempotencyRecord> record;
    if (!request_.idempotency_token.empty() && !footprint_.groups().empty()) {
      const auto& [table, label] = footprint_.groups().front();
      record.emplace(edit, *table, label, request_.idempotency_token, request_.fingerprint);
      SHEAF_ASSIGN(const bool repeats, record->Recall(reply_.text()));
      if (repeats) return {};
    }
    SHEAF_TRY(CheckTokens(edit));
    reply_.Begin();
    Committer& committer = edit.committer();
    committer.DeferUniqueChecks();
    std::vector<std::size_t> operation_of_check;
    for (std::size_t i = 0; i < request_.operations.size(); ++i) {
      Status done = Perform(edit, i);
      if (done) done = CheckWork(edit);
      if (done) done = CheckReplySize();
      if (!done) return InOperation(i, std::move(done.error()));
      operation_of_check.resize(committer.deferred_count(), i);
    }
    if (Status checked = committer.CheckDeferred(); !checked) {
      const std::optional<std::uint32_t> check = checked.error().operation;
      return check ? InOperation(operation_of_check[*check], std::move(checked.error())) : checked;
    }
    reply_.End();
    return record && writes_ ? record->Remember(reply_.text()) : Status();
  }

  Status Prefetch(Edit& edit) {
    return edit.Prefetch(request_.operations.size(), [&](std::size_t index) {
      const Operation& operation = request_.operations[index];
      const bool is_scan = operation.kind == Operation::Kind::kScan;
      return std::pair(is_scan ? nullptr : &footprint_.TableAt(operation.table), operation.item);
    });
  }

  Status CheckTokens(Edit& edit) {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const ReadToken& token = tokens_[i];
      SHEAF_ASSIGN(const std::uint64_t digest,
                   token.Measure(edit, footprint_.TableAt(token.table)));
      SHEAF_TRY(CheckWork(edit));
      if (digest != token.digest) {
        return Fail(Code::kStaleToken,
                    "what ReadToken {} saw in row group {} has changed. Nothing was written; read "
                    "again and retry",
                    i,
                    Quote(footprint_.TableAt(token.table).codec().ShardingKeyOfLabel(token.label)));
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
                "written; ask for fewer items or attributes",
                reply_.text().size(), reply_limit_,
                request_.idempotency_token.empty() ? "" : " with an IdempotencyToken");
  }

  Status Perform(Edit& edit, std::size_t index) {
    const Operation& operation = request_.operations[index];
    Table& table = footprint_.TableAt(operation.table);
    switch (operation.kind) {
      case Operation::Kind::kWrite:
        SHEAF_TRY(edit.Apply(table, operation.item, operation.write));
        break;
      case Operation::Kind::kMove:
        SHEAF_TRY(edit.Move(table, operation.item, table, operation.to));
        break;
      case Operation::Kind::kCheck: {
        SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, operation.item));
        SHEAF_ASSIGN(const bool holds, edit.Test(operation.write, item));
        if (!holds) return Fail(Code::kConditionFailed);
        break;
      }
      case Operation::Kind::kGet: {
        SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, operation.item));
        reply_.Got(index, item, ReadToken::OfItem(table, edit.current_key(), item).Text());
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
    SHEAF_ASSIGN(const ScanPlan plan, PlanScan(table.codec(), spec));
    std::uint64_t count = 0;
    const auto add = [&](const ItemView& item) {
      reply_.ScanItem(index, item);
      return ++count != operation.limit && reply_.text().size() <= reply_limit_;
    };
    RowWalk walk(edit.transaction(), edit.session(), plan, spec,
                 {.now = edit.now(), .skips_schema_files = true, .holds_groups = true}, add);
    if (table.exists()) {
      SHEAF_TRY(RequireNoPartitions(edit.transaction(), table));
      SHEAF_TRY(walk.Walk(table.codec()));
    }
    SHEAF_TRY(CheckReplySize());
    rows_read_ += walk.rows_read();
    edit.NoteRead(walk.bytes_read());

    ReadToken token{Path(table.path)};
    SHEAF_ASSIGN(token.label, table.codec().LabelOfShardingKey(*spec.sharding_key));
    if (!plan.positions.empty()) {
      const std::size_t group_size = Position::StartOfGroup(token.label).bytes().size();
      token.suffixes = {plan.positions.front().begin.substr(group_size),
                        plan.positions.back().end.substr(group_size)};
    }
    if (walk.cut() && spec.reverse) token.suffixes.begin = walk.rest().position.suffix();
    if (walk.cut() && !spec.reverse) token.suffixes.end = After(walk.rest().position.suffix());
    SHEAF_ASSIGN(token.digest, token.Measure(edit, table));
    reply_.Scanned(index, !walk.cut(), token.Text());
    return {};
  }

  const TransactionRequest& request_;
  ReplyWriter& reply_;
  const std::size_t reply_limit_;
  Footprint footprint_;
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

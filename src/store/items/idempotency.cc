#include "store/items/idempotency.h"

#include <vector>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/keys/keys.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFingerprint = "fingerprint";
constexpr std::string_view kReply = "reply";

// The length of a period is part of the stored format.
constexpr Nanos kPeriod = 600 * kNanosPerSecond;
constexpr Nanos kWindow = limits::kIdempotencyWindow.count() * kNanosPerSecond;
// How far the clock of another server, or of this one before it was set, may be from ours.
constexpr Nanos kClockMargin = 60 * kNanosPerSecond;

std::uint64_t PeriodOf(Nanos time) { return std::max<Nanos>(time, 0) / kPeriod; }

}  // namespace

ItemKey IdempotencyRecord::WithToken(std::string group) const {
  group.push_back(kIdempotency);
  for (const std::uint64_t seed : {0, 1}) AppendBig64(group, Hash(token_, seed));
  return ItemKey::OfRow(group);
}

ItemKey IdempotencyRecord::KeyIn(std::uint64_t period) const {
  std::string group;
  SetSlicedGroup(group, Space::kIdempotency, period,
                 fmt::format("{:016x}", Hash(label_, Hash(table_.path.text()))));
  return WithToken(std::move(group));
}

Result<bool> IdempotencyRecord::Recall(std::string& reply) {
  const Nanos now = edit_.now();
  std::vector<ItemKey> keys;
  for (auto period = PeriodOf(now - kWindow); period <= PeriodOf(now + kClockMargin); ++period) {
    keys.push_back(KeyIn(period));
  }
  // Format 1 kept the record in the row group itself.
  if ((table_.holds & kHoldsExpiring) != 0) {
    std::string group;
    SetSlicedGroup(group, Space::kItems, table_.id, label_);
    keys.push_back(WithToken(std::move(group)));
  }
  engine::Transaction& transaction = edit_.transaction();
  SHEAF_TRY(transaction.Prefetch(keys.size(), [&](std::size_t i) { return keys[i].bytes(); }));
  const auto admit = [&](std::size_t bytes) { return edit_.committer().AdmitRecord(bytes); };
  StoredItem stored;
  for (std::size_t i = 0; i < keys.size() && !stored.live; ++i) {
    stored.key = std::move(keys[i]);
    SHEAF_TRY(LoadItem(transaction, now, admit, stored));
  }
  if (!stored.live) return false;
  if (stored.view.attributes.Find(kFingerprint) !=
      Value::Int(static_cast<std::int64_t>(fingerprint_))) {
    return Invalid(
        "the IdempotencyToken {} was already used for a different request on row group {}. "
        "Nothing was written; give each request a token of its own",
        Quote(token_), Quote(table_.codec().ShardingKeyOfLabel(label_)));
  }
  reply = stored.view.attributes.Find(kReply).value_or(Value::Blob({})).bytes();
  return true;
}

Status IdempotencyRecord::Remember(std::string_view reply) {
  static_assert(kPeriod <= kWindow, "a record outlives its period, so none is ever overwritten");
  SHEAF_TRY(edit_.session().RequireFormat(2));
  const Attribute attributes[] = {
      {kFingerprint, Value::Int(static_cast<std::int64_t>(fingerprint_))},
      {kReply, Value::Blob(reply)}};
  SessionState& state = edit_.session().state();
  SHEAF_TRY(EncodeAttributes(attributes, state.attributes));
  const Nanos now = edit_.now();
  EncodeRecord({.mtime = now, .ctime = now, .expires = now + kWindow}, state.attributes,
               state.record);
  PutRecord(edit_.transaction(), KeyIn(PeriodOf(now)), state.record, 0);
  return {};
}

engine::KeyRange ExpiredIdempotencyRecords(Nanos now) {
  return {Prefix(Space::kIdempotency, 0),
          Prefix(Space::kIdempotency, PeriodOf(now - kWindow - kClockMargin))};
}

}  // namespace sheaf::store

#include "store/idempotency.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/keys.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFingerprint = "fingerprint";
constexpr std::string_view kReply = "reply";

}  // namespace

std::string IdempotencyRecord::Key() const {
  std::string key;
  SetItemGroup(key, table_.directory.id, group_);
  key.push_back(kIdempotency);
  for (const std::uint64_t seed : {0, 1}) AppendBig64(key, Hash(token_, seed));
  return key;
}

Result<bool> IdempotencyRecord::Recall(std::string& reply) {
  if (!table_.exists) return false;
  stored_.key = Key();
  SHEAF_TRY(LoadItem(edit_.transaction(), edit_.session().pace(), edit_.now(), stored_));
  if (!stored_.live) return false;
  if (stored_.view.attributes.Find(kFingerprint) !=
      Value::Int(static_cast<std::int64_t>(fingerprint_))) {
    return Invalid(
        "the IdempotencyToken {} was already used for a different request on row group {}. "
        "Nothing was written; give each request a token of its own",
        Quote(token_), Quote(group_));
  }
  reply = stored_.view.attributes.Find(kReply).value_or(Value::Blob({})).bytes();
  return true;
}

Status IdempotencyRecord::Remember(std::string_view reply) {
  SHEAF_TRY(edit_.Prepare(table_, Directory::kExpiring));
  const Attribute attributes[] = {
      {kFingerprint, Value::Int(static_cast<std::int64_t>(fingerprint_))},
      {kReply, Value::Blob(reply)}};
  Session::Buffers& buffers = edit_.session().buffers;
  SHEAF_TRY(EncodeAttributes(attributes, buffers.attributes));
  const Nanos now = edit_.now();
  const Nanos expires = now + limits::kIdempotencyWindow.count() * kNanosPerSecond;
  EncodeRecord({.mtime = now, .ctime = now, .expires = expires}, buffers.attributes,
               buffers.record);
  PutRecord(edit_.transaction(), Key(), buffers.record, stored_.record.size());
  return {};
}

}  // namespace sheaf::store

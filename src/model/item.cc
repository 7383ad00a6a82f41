#include "model/item.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits.h"

namespace sheaf {
namespace {

constexpr std::uint8_t kRecordFormat = 1;

enum Flag : std::uint8_t {
  kExpires = 1,
  kInlineBody = 2,
  kBlockBody = 4,
  kPermissions = 8,
  kSetTimes = 16,
  kExplicitExpiry = 32,
  kShard = 64,
};
constexpr std::uint8_t kKnownFlags =
    kExpires | kInlineBody | kBlockBody | kPermissions | kSetTimes | kExplicitExpiry | kShard;

static_assert(sizeof(Permissions) == 12 && sizeof(FileTimes) == 16 && sizeof(ShardState) == 32,
              "they are stored as they lie");

// Whether there is room to count on from it.
bool IsSound(const ShardState& shard) {
  return shard.last < INT64_MAX / 2 && shard.first >= 1 && shard.first <= shard.last + 1 &&
         shard.oldest >= 0 && shard.oldest <= shard.newest &&
         shard.newest <= limits::kFurthestSecond * kNanosPerSecond;
}

}  // namespace

std::optional<Value> ItemView::System(SystemAttribute attribute) const {
  using enum SystemAttribute;
  switch (attribute) {
    case kName: return Value::String(name);
    case kShardingKey: return Value::String(sharding_key);
    case kSortingKey: return Value::String(sorting_key);
    case kSize: return Value::Int(static_cast<std::int64_t>(header.body.size));
    case kMtimeSecs:
    case kAtimeSecs: return Value::Int(header.mtime / kNanosPerSecond);
    case kMtimeNsecs:
    case kAtimeNsecs: return Value::Int(header.mtime % kNanosPerSecond);
    case kCtimeSecs: return Value::Int(header.ctime / kNanosPerSecond);
    case kCtimeNsecs: return Value::Int(header.ctime % kNanosPerSecond);
    case kMode: return Value::Int(header.permissions.mode);
    case kUid: return Value::Int(header.permissions.uid);
    case kGid: return Value::Int(header.permissions.gid);
    case kInodeNumber: return Value::Int(InodeOf(name, header));
    case kCollectionId: return Value::Int(directory_inode);
    case kObjType: return Value::Int(header.shard ? 3 : 1);
    case kExpiresSecs:
      if (header.expires != 0) return Value::Int(header.expires / kNanosPerSecond);
      break;
    case kLastSequenceNum:
      if (header.shard) return Value::Int(static_cast<std::int64_t>(header.shard->last));
      break;
  }
  return std::nullopt;
}

std::optional<Value> ItemView::Find(std::string_view attribute) const {
  if (const auto system = FindSystemAttribute(attribute)) return System(*system);
  return attributes.Find(attribute);
}

std::uint32_t InodeOf(std::string_view name, const ItemHeader& header) {
  if (header.body.inode != 0) return header.body.inode;
  return kFirstPlainInode | static_cast<std::uint32_t>(Hash(name, header.ctime));
}

void EncodeRecord(const ItemHeader& header, std::string_view attributes, std::string& out) {
  const Body& body = header.body;
  std::uint8_t flags = header.expires != 0 ? kExpires : 0;
  if (body.inode != 0) flags |= body.id == 0 ? kInlineBody : kBlockBody;
  if (header.permissions != Permissions()) flags |= kPermissions;
  if (header.set_times) flags |= kSetTimes;
  if (header.explicit_expiry) flags |= kExplicitExpiry;
  if (header.shard) flags |= kShard;

  out.clear();
  out.push_back(kRecordFormat);
  out.push_back(static_cast<char>(flags));
  AppendLittle(out, header.mtime);
  AppendVarint(out, static_cast<std::uint64_t>(header.mtime) - header.ctime);
  if (flags & kExpires) AppendLittle(out, header.expires);
  if (body.inode != 0) AppendLittle(out, body.inode);
  if (flags & kInlineBody) AppendSized(out, body.inline_bytes);
  if (flags & kBlockBody) {
    AppendLittle(out, body.id);
    AppendVarint(out, body.size);
  }
  if (flags & kPermissions) AppendLittle(out, header.permissions);
  if (flags & kSetTimes) AppendLittle(out, *header.set_times);
  if (flags & kShard) AppendLittle(out, *header.shard);
  out.append(attributes);
}

Result<std::string_view> DecodeHeader(std::string_view record, ItemHeader& header) {
  ByteReader reader(record);
  const std::uint8_t format = reader.Byte();
  const std::uint8_t flags = reader.Byte();
  if (format != kRecordFormat || (flags & ~kKnownFlags) != 0) {
    return Fail(Code::kStorage, "an item's record has the unknown format {} or flags {}", format,
                flags);
  }
  header.mtime = reader.Little<Nanos>();
  header.ctime = static_cast<Nanos>(header.mtime - reader.Varint());
  header.expires = flags & kExpires ? reader.Little<Nanos>() : 0;
  header.explicit_expiry = (flags & kExplicitExpiry) != 0;
  Body& body = header.body = {};
  if (flags & (kInlineBody | kBlockBody)) body.inode = reader.Little<std::uint32_t>();
  if (flags & kInlineBody) {
    body.inline_bytes = reader.Sized();
    body.size = body.inline_bytes.size();
  } else if (flags & kBlockBody) {
    body.id = reader.Little<std::uint64_t>();
    body.size = reader.Varint();
  }
  header.permissions = flags & kPermissions ? reader.Little<Permissions>() : Permissions();
  header.set_times.reset();
  if (flags & kSetTimes) header.set_times = reader.Little<FileTimes>();
  header.shard.reset();
  if (flags & kShard) [[unlikely]] {
    header.shard = reader.Little<ShardState>();
    if (!IsSound(*header.shard)) return Fail(Code::kStorage, "a shard's count is damaged");
  }
  if (!reader.ok()) return Fail(Code::kStorage, "an item's record is cut short");
  return reader.rest();
}

[[gnu::flatten]] Status DecodeRecord(std::string_view record, ItemView& item) {
  SHEAF_ASSIGN(const std::string_view attributes, DecodeHeader(record, item.header));
  SHEAF_ASSIGN(item.attributes, AttributesView::Parse(attributes));
  return {};
}

}  // namespace sheaf

#include "store/backup/backup_items.h"

#include "base/text.h"
#include "model/document.h"
#include "store/backup/backup_bodies.h"
#include "store/check/naming_audit.h"
#include "store/items/records.h"
#include "store/store.h"
#include "store/streams/shards.h"

namespace sheaf::store {
namespace {

Status CheckBackedUpHeader(const Directory& directory, const ItemView& item) {
  const ItemHeader& header = item.header;
  const Body& body = header.body;
  if (!IsStamp(header.mtime) || header.ctime < 0 || header.ctime > header.mtime ||
      header.expires < 0) {
    return Fail(Code::kStorage, "its times are malformed");
  }
  if ((body.inode == 0 && body != Body()) || body.size > limits::kFileBytes ||
      (body.id == 0 && body.size != body.inline_bytes.size()) ||
      (body.id == 0) != (body.size <= kInlineBodyBytes)) {
    return Fail(Code::kStorage, "its body is malformed");
  }
  const std::optional<StreamDef>& stream = directory.definition.stream;
  const std::optional<std::uint32_t> number = stream ? ShardNamed(item.name) : std::nullopt;
  if (header.shard.has_value() != number.has_value() ||
      (stream && number && (*number >= stream->shards || body.inode != 0 || header.expires != 0))) {
    return Fail(Code::kStorage, "it is no shard that its directory can have");
  }
  return {};
}

bool IsAllUtf8(const Value& value) {
  if (value.type() == Value::Type::kString) return IsUtf8(value.bytes());
  bool is_text = true;
  if (value.type() == Value::Type::kMap) {
    for (const Attribute entry : MapView(value)) {
      is_text = is_text && IsUtf8(entry.name) && IsAllUtf8(entry.value);
    }
  } else if (value.type() == Value::Type::kList || value.type() == Value::Type::kStringSet) {
    for (const Value element : ListView(value)) is_text = is_text && IsAllUtf8(element);
  }
  return is_text;
}

}  // namespace

Status BackedUpItemCheck::Check(const BackedUpDirectory& directory, std::string_view key,
                                std::string_view record, ItemView& item) {
  const auto check = [&]() -> Status {
    SHEAF_TRY(CheckKey(directory.directory, key, item));
    const bool is_start = IsContinued(record);
    SHEAF_TRY(is_start ? DecodeRowHeader(record, item.header) : DecodeRecord(record, item));
    SHEAF_TRY(CheckBackedUpHeader(directory.directory, item));
    if (is_start) return {};
    SHEAF_TRY(CheckAttributeOrder(item.attributes));
    const KeyRule& rule = directory.directory.definition.key_rule();
    return rule.is_declared() ? CheckDeclaredAttributes(rule, located_, item) : Status();
  };
  const Status checked = check();
  return checked ? checked : DamagedInBackup(directory, key, checked.error().detail);
}

Status BackedUpItemCheck::CheckKey(const Directory& directory, std::string_view key,
                                   ItemView& item) {
  if (std::exchange(directory_, directory.id) != directory.id) name_ = {};
  const KeyCodec codec(directory.id, directory.definition.key_rule());
  codec.DecodeName(key, name_, item);
  // The codec itself checks only a name that is longer than a file's.
  const bool is_valid = item.name.size() > limits::kNameBytes || CheckName(item.name);
  if (is_valid && codec.Locate(item.name, located_key_, located_) && located_key_.bytes() == key) {
    return {};
  }
  return Fail(Code::kStorage, "its key is malformed");
}

bool HasOnlyUtf8(const AttributesView& attributes) {
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const Attribute attribute = attributes[i];
    if (!IsUtf8(attribute.name) || !IsAllUtf8(attribute.value)) return false;
  }
  return true;
}

}  // namespace sheaf::store

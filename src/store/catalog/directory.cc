#include "store/catalog/directory.h"

#include "base/bytes.h"
#include "base/limits.h"

namespace sheaf::store {
namespace {

// An entry's optional sections have these tags, with which no key rule starts.
constexpr char kFirstSection = 16;
constexpr char kIndexesSection = 16;
constexpr char kFeedSection = 17;
constexpr char kStreamSection = 18;
constexpr char kPropertiesSection = 19;
constexpr char kClosedFeedsSection = 20;

Status DecodeSection(char tag, std::string_view section, Directory& directory) {
  TableDef& definition = directory.definition;
  if (tag == kFeedSection) {
    SHEAF_ASSIGN(definition.feed, DecodeFeed(section, directory.id));
    return {};
  }
  if (tag == kIndexesSection) {
    SHEAF_ASSIGN(definition.indexes, DecodeIndexes(section));
    return {};
  }
  if (tag == kClosedFeedsSection) {
    SHEAF_ASSIGN(definition.closed_feeds, DecodeClosedFeeds(section));
    return {};
  }
  if (tag == kPropertiesSection) {
    SHEAF_ASSIGN(definition.properties, DecodeProperties(section));
    return {};
  }
  if (tag != kStreamSection) {
    return Fail(Code::kStorage, "a directory has the unknown section {}", +tag);
  }
  ByteReader reader(section);
  const StreamDef& stream = definition.stream.emplace(reader.Little<StreamDef>());
  if (!reader.finished() || stream.shards - 1 >= limits::kShards ||
      stream.retention_hours - 1 >= limits::kRetentionHours) {
    return Fail(Code::kStorage, "a stream's entry is damaged");
  }
  return {};
}

}  // namespace

std::string EncodeDirectory(const Directory& directory) {
  const KeyRule& keys = directory.definition.key_rule();
  std::string row(1, static_cast<char>(keys.layout));
  AppendLittle(row, directory.id);
  AppendLittle(row, directory.holds);
  AppendLittle(row, directory.definition.time_to_live.value_or(-1));
  for (const std::uint32_t field : {directory.mode, directory.uid, directory.gid}) {
    AppendLittle(row, field);
  }
  for (const Nanos time : {directory.atime, directory.ctime, directory.mtime}) {
    AppendLittle(row, time);
  }
  if (directory.definition.stream) {
    std::string section;
    AppendLittle(section, *directory.definition.stream);
    AppendSized(row.append(1, kStreamSection), section);
  }
  if (directory.definition.indexes != nullptr) {
    std::string section;
    AppendIndexes(section, *directory.definition.indexes);
    AppendSized(row.append(1, kIndexesSection), section);
  }
  if (directory.definition.feed) {
    AppendSized(row.append(1, kFeedSection), EncodeFeed(*directory.definition.feed));
  }
  if (const SharedProperties& properties = directory.definition.properties) {
    AppendSized(row.append(1, kPropertiesSection), EncodeProperties(*properties));
  }
  if (const ClosedFeeds& periods = directory.definition.closed_feeds) {
    AppendSized(row.append(1, kClosedFeedsSection), EncodeClosedFeeds(*periods));
  }
  AppendKeyRule(row, keys);
  return row;
}

Result<Directory> DecodeDirectory(std::string_view row) {
  ByteReader reader(row);
  Directory directory;
  const auto layout = reader.Little<KeyLayout>();
  if (layout != KeyLayout::kNamed && layout != KeyLayout::kDeclared) {
    return Fail(Code::kStorage, "a directory has the unknown layout {}", static_cast<int>(layout));
  }
  directory.id = reader.Little<std::uint64_t>();
  directory.holds = reader.Byte();
  if (const auto seconds = reader.Little<std::int64_t>(); seconds >= 0) {
    directory.definition.time_to_live = seconds;
  }
  for (std::uint32_t* field : {&directory.mode, &directory.uid, &directory.gid}) {
    *field = reader.Little<std::uint32_t>();
  }
  for (Nanos* time : {&directory.atime, &directory.ctime, &directory.mtime}) {
    *time = reader.Little<Nanos>();
  }
  while (!reader.rest().empty() && reader.rest().front() >= kFirstSection) {
    const auto tag = reader.Little<char>();
    SHEAF_TRY(DecodeSection(tag, reader.Sized(), directory));
  }
  SHEAF_ASSIGN(directory.definition.keys, DecodeKeyRule(reader.rest()));
  if (!reader.ok() || directory.definition.key_rule().layout != layout ||
      (directory.definition.stream &&
       (layout != KeyLayout::kNamed || (directory.holds & kHoldsRecords) == 0)) ||
      directory.definition.time_to_live > limits::kTimeToLiveSeconds) {
    return Fail(Code::kStorage, "a directory's entry is damaged");
  }
  return directory;
}

}  // namespace sheaf::store

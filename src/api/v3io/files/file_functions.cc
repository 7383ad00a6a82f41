// The functions that a file system needs beyond objects and listings.

#include <sys/stat.h>

#include "api/v3io/functions.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/files/files.h"
#include "store/files/metadata.h"
#include "store/scan/listing.h"

namespace sheaf::v3io {
namespace {

constexpr Nanos kFurthestTime = limits::kFurthestSecond * kNanosPerSecond;

// Each of these writes the members of a status.

void WriteCommon(JsonWriter& json, std::int64_t id, const Permissions& permissions,
                 std::uint64_t size, const FileTimes& times, Nanos changed) {
  json.Member("Id", id).Member("Mode", permissions.mode);
  json.Member("Uid", permissions.uid).Member("Gid", permissions.gid).Member("Size", size);
  json.Member("Modified", times.modified).Member("Accessed", times.accessed);
  json.Member("Changed", changed);
}

void WriteStatus(JsonWriter& json, const store::Directory& directory) {
  WriteCommon(json, static_cast<std::int64_t>(directory.id),
              {directory.mode, directory.uid, directory.gid}, 0, {directory.mtime, directory.atime},
              directory.ctime);
}

void WriteStatus(JsonWriter& json, const ItemHeader& item) {
  WriteCommon(json, item.ctime, item.permissions, item.body.size, item.Times(), item.mtime);
}

void WriteStatus(JsonWriter& json, const ItemView& item) {
  WriteStatus(json, item.header);
  json.Key("Attributes").BeginArray();
  bool has_hidden = false;
  for (std::size_t i = 0; i < item.attributes.size(); ++i) {
    const std::string_view name = item.attributes[i].name;
    has_hidden |= name.starts_with("__");
    if (!name.starts_with("__")) json.Value(name);
  }
  json.EndArray();
  if (has_hidden) json.Member("HasHidden", true);
}

Status AppendEntry(std::string& out, const store::ListEntry& entry) {
  JsonWriter json(out);
  json.BeginObject().Member("Name", entry.name);
  if (entry.directory != nullptr) {
    WriteStatus(json, *entry.directory);
  } else if (entry.record.empty()) {
    WriteStatus(json, *entry.item);
  } else {
    ItemView item;
    SHEAF_TRY(DecodeRecord(entry.record, item));
    WriteStatus(json, item);
  }
  json.EndObject();
  return {};
}

template <typename T>
Status Answer(Call& call, const Result<T>& outcome) {
  if (!outcome) return Fail(outcome.error());
  JsonWriter json(call.response.body);
  WriteStatus(json.BeginObject(), *outcome);
  json.EndObject();
  return {};
}

bool NamesDirectory(const Call& call) {
  return call.target.trailing_slash || call.target.path.view().is_container();
}

Result<store::MetadataChange> ChangeIn(const Members& members) {
  store::MetadataChange change;
  SHEAF_ASSIGN(change.mode, members.Int("Mode", 0, store::kPermissionBits));
  SHEAF_ASSIGN(change.uid, members.Int("Uid", 0, UINT32_MAX));
  SHEAF_ASSIGN(change.gid, members.Int("Gid", 0, UINT32_MAX));
  SHEAF_ASSIGN(change.modified, members.Int("Modified", -kFurthestTime, kFurthestTime));
  SHEAF_ASSIGN(change.accessed, members.Int("Accessed", -kFurthestTime, kFurthestTime));
  return change;
}

}  // namespace

Status GetStatus(Call& call) {
  SHEAF_TRY(call.members.Only({}));
  const Result<store::Directory> directory = store::GetDirectory(call.session, call.target.path);
  if (directory || directory.error().code != Code::kNotFound || NamesDirectory(call) ||
      store::IsOnlyDirectory(call.session, call.target.path)) {
    return Answer(call, directory);
  }
  SHEAF_ASSIGN(const ItemView* const item, store::GetItem(call.session, call.target.path));
  return Answer(call, Result<ItemView>(*item));
}

Status ListStatus(Call& call) {
  SHEAF_TRY(call.members.Only({"After", "Limit"}));
  SHEAF_ASSIGN(const std::string_view after, call.members.Text("After"));
  SHEAF_ASSIGN(const auto limit, call.members.Int("Limit", 1, limits::kListingEntries));
  std::size_t room = limit.value_or(limits::kListingDefaultEntries);

  std::string& out = call.response.body;
  JsonWriter json(out);
  json.BeginObject().Key("Entries").BeginArray();
  std::string last_name;
  std::size_t last_start = 0;
  bool more = false;
  Status appended;
  const auto add = [&](const store::ListEntry& entry) {
    if (entry.name == last_name) {
      out.resize(last_start);  // A directory hides the item of its name.
    } else {
      more = room == 0 || out.size() >= limits::kPageBytes;
      if (more) return false;
      --room;
      last_name = entry.name;
      last_start = json.BeginRaw().size();
    }
    appended = AppendEntry(out, entry);
    return appended.has_value();
  };
  SHEAF_TRY(store::List(call.session, call.target.path, {.after = after}, add));
  json.EndArray().Member("More", more).EndObject();
  return appended;
}

Status SetStatus(Call& call) {
  if (NamesDirectory(call)) {
    SHEAF_TRY(call.members.Only({"Mode", "Uid", "Gid", "Modified", "Accessed"}));
  } else {
    SHEAF_TRY(call.members.Only({"Mode", "Uid", "Gid", "Modified", "Accessed", "IfId"}));
  }
  SHEAF_ASSIGN(const store::MetadataChange change, ChangeIn(call.members));
  SHEAF_ASSIGN(const auto id, call.members.Int("IfId", 0));
  if (!NamesDirectory(call)) {
    return Answer(call, store::SetItemMetadata(call.session, call.target.path, change, id));
  }
  return Answer(call, store::SetDirectoryMetadata(
                          call.session, call.target.path,
                          [&](store::Directory& directory) { change.ApplyTo(directory); }));
}

Status Create(Call& call) {
  SHEAF_TRY(call.members.Only({"Mode", "Uid", "Gid", "LinkTo"}));
  SHEAF_ASSIGN(const store::MetadataChange change, ChangeIn(call.members));
  SHEAF_ASSIGN(const auto link, call.members.OptionalText("LinkTo"));
  const PathView path = call.target.path;
  if (path.is_container()) return Invalid("name something in a container, or use CreateContainer");
  if (link && (call.target.trailing_slash || link->empty() ||
               link->size() > limits::kLinkTargetBytes || link->find('\0') != std::string::npos)) {
    return Invalid("LinkTo takes 1 to {} bytes without a NUL, and a URL with no final slash",
                   limits::kLinkTargetBytes);
  }
  if (call.target.trailing_slash) {
    return Answer(call, store::CreateDirectory(call.session, path, change));
  }
  Permissions permissions{.mode = link ? S_IFLNK | ACCESSPERMS : kObjectMode};
  change.ApplyTo(permissions);
  return Answer(call, store::CreateFile(call.session, path, permissions, link.value_or("")));
}

Status Truncate(Call& call) {
  SHEAF_TRY(call.members.Only({"Size", "IfId"}));
  SHEAF_ASSIGN(const auto size, call.members.Int("Size", 0));
  SHEAF_ASSIGN(const auto id, call.members.Int("IfId", 0));
  if (!size) return Invalid("Size is missing; give the file's new length in bytes");
  if (NamesDirectory(call)) {
    return Invalid("{} names a directory; end the URL with a file's name",
                   Quote(call.target.path.view().text()));
  }
  return Answer(call, store::ResizeFile(call.session, call.target.path, *size, id));
}

}  // namespace sheaf::v3io

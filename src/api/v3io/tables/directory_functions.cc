#include "api/v3io/functions.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/catalog/renaming.h"
#include "store/files/metadata.h"
#include "store/scan/measurement.h"
#include "store/scan/regions.h"

namespace sheaf::v3io {
namespace {

Status Acknowledge(Call& call, Status outcome) {
  call.response.body = "{}";
  return outcome;
}

Result<std::optional<Nanos>> TimeIn(const Members& members, const std::string& name) {
  SHEAF_ASSIGN(const auto seconds,
               members.Int(name + ".sec", -limits::kFurthestSecond, limits::kFurthestSecond));
  SHEAF_ASSIGN(const auto nanos, members.Int(name + ".nsec", 0, kNanosPerSecond - 1));
  if (!seconds) return std::nullopt;
  return *seconds * kNanosPerSecond + nanos.value_or(0);
}

Result<std::string_view> ContainerNamedBy(const Call& call) {
  SHEAF_TRY(call.members.Only({}));
  const PathView path = call.target.path;
  if (path.is_container()) return path.text();
  return Invalid("{} lies inside a container; the URL must be /<container>", Quote(path.text()));
}

Result<store::RenameOptions> RenameOptionsIn(const Members& members) {
  using enum store::RenameOptions::Replace;
  SHEAF_ASSIGN(const bool overwrites, members.Flag("Overwrite", /*if_absent=*/true));
  SHEAF_ASSIGN(const bool replaces, members.Flag("Replace"));
  SHEAF_ASSIGN(const bool keeps_settings, members.Flag("KeepSettings"));
  if (replaces && !overwrites) return Invalid("Replace is true and Overwrite false; leave one out");
  store::RenameOptions options{.replace = overwrites ? kEmpty : kNothing,
                               .keep_settings = keeps_settings};
  if (replaces) options.replace = kAny;
  return options;
}

}  // namespace

Status GetClusterMD(Call& call) {
  SHEAF_TRY(store::GetDirectory(call.session, call.target.path.view().root()));
  call.response.body = JsonObjectOf("NumberOfVNs", call.settings.scan_workers);
  return {};
}

Status DirSetAttr(Call& call) {
  SHEAF_ASSIGN(const auto mode, call.members.Int("mode", 0, UINT32_MAX));
  SHEAF_ASSIGN(const auto uid, call.members.Int("uid", 0, UINT32_MAX));
  SHEAF_ASSIGN(const auto gid, call.members.Int("gid", 0, UINT32_MAX));
  SHEAF_ASSIGN(const auto atime, TimeIn(call.members, "atime"));
  SHEAF_ASSIGN(const auto ctime, TimeIn(call.members, "ctime"));
  SHEAF_ASSIGN(const auto mtime, TimeIn(call.members, "mtime"));
  store::MetadataChange change{.uid = uid, .gid = gid, .modified = mtime, .accessed = atime};
  if (mode) change.mode = *mode & store::kPermissionBits;
  SHEAF_TRY(
      store::SetDirectoryMetadata(call.session, call.target.path, [&](store::Directory& directory) {
        change.ApplyTo(directory);
        directory.ctime = ctime.value_or(directory.ctime);
      }));
  return {};
}

Status Rename(Call& call) {
  SHEAF_TRY(call.members.Only({"To", "Overwrite", "Replace", "KeepSettings"}));
  SHEAF_ASSIGN(const std::string_view inside, call.members.RequiredText("To"));
  SHEAF_ASSIGN(const store::RenameOptions options, RenameOptionsIn(call.members));
  const PathView from = call.target.path;
  Path to(from.root());
  if (Status appended = to.Append(inside); !appended) return Within("To", appended.error());
  if (from.is_container() || to.view().is_container()) {
    return Invalid("a container's root cannot be renamed or replaced; name something in it");
  }
  if (call.target.trailing_slash) {
    return Acknowledge(call, store::RenameDirectory(call.session, from, to, options));
  }
  if (options.keep_settings) {
    return Invalid("KeepSettings is for a directory; end the URL with a slash, or leave it out");
  }
  if (inside.ends_with('/')) {
    return Invalid(
        "To {} names a directory and the URL an object; end To with the object's new name, or the "
        "URL with a slash",
        Quote(inside));
  }
  const bool overwrite = options.replace != store::RenameOptions::Replace::kNothing;
  Status renamed = store::IsOnlyDirectory(call.session, from)
                       ? Fail(Code::kNotFound)
                       : store::RenameItem(call.session, from, to, overwrite);
  if (!renamed && renamed.error().code == Code::kNotFound) {
    const auto directory = store::GetTable(call.session, from);
    if (directory) {
      renamed.error().detail = fmt::format(
          "{} is a directory; end the URL with a slash to rename it", Quote(from.text()));
    } else if (directory.error().code == Code::kWouldBlock) {
      return Fail(directory.error());
    }
  }
  return Acknowledge(call, renamed);
}

Status CreateContainer(Call& call) {
  SHEAF_ASSIGN(const std::string_view name, ContainerNamedBy(call));
  return Acknowledge(call, store::CreateContainer(call.session, name));
}

Status DeleteContainer(Call& call) {
  SHEAF_ASSIGN(const std::string_view name, ContainerNamedBy(call));
  return Acknowledge(call, store::DeleteContainer(call.session, name));
}

Status MeasureTable(Call& call) {
  SHEAF_TRY(call.members.Only({"Limit", "Marker"}));
  SHEAF_ASSIGN(const auto limit, call.members.Int("Limit", 1));
  SHEAF_ASSIGN(const std::string_view marker, call.members.Text("Marker"));
  SHEAF_ASSIGN(const store::Measurement page,
               store::MeasureTable(call.session, call.target.path, marker,
                                   limit.value_or(limits::kScanStepRows)));
  JsonWriter json(call.response.body);
  json.BeginObject().Key("Slices").BeginArray();
  for (const store::SliceSize& slice : page.slices) {
    json.BeginObject().Member("Groups", slice.groups).Member("Items", slice.items);
    json.Member("Bytes", slice.bytes).EndObject();
  }
  json.EndArray().Key("LargestGroups").BeginArray();
  for (const store::GroupSize& group : page.largest_groups) {
    json.BeginObject().Member("Key", group.key).Member("Slice", group.slice);
    json.Member("Items", group.items).Member("Bytes", group.bytes).EndObject();
  }
  json.EndArray().Member("SlicesDone", page.slices_done);
  if (!page.next_marker.empty()) json.Member("NextMarker", page.next_marker);
  json.EndObject();
  return {};
}

Status SplitRegion(Call& call) {
  SHEAF_TRY(call.members.Only({"At"}));
  const std::optional<Json> at = call.members.json().Find("At");
  if (!at) return Invalid("At is missing; give the key of a row group");
  SHEAF_ASSIGN(const Value group, call.decoder.KeyValue(*at));
  return Acknowledge(call, store::SplitRegion(call.session, call.target.path, group));
}

Status MergeRegions(Call& call) {
  SHEAF_TRY(call.members.Only({"Start", "End"}));
  SHEAF_ASSIGN(const std::string_view start, call.members.RequiredText("Start"));
  SHEAF_ASSIGN(const std::string_view end, call.members.RequiredText("End"));
  return Acknowledge(call, store::MergeRegions(call.session, call.target.path, start, end));
}

}  // namespace sheaf::v3io

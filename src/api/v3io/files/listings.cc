#include "api/v3io/files/listings.h"

#include <algorithm>

#include "api/v3io/times.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/scan/listing.h"

namespace sheaf::v3io {
namespace {

class Xml {
 public:
  explicit Xml(std::string& out) : out_(out) {}

  void Open(std::string_view tag) { out_.append("<").append(tag).append(">"); }
  void Close(std::string_view tag) { out_.append("</").append(tag).append(">"); }

  void Text(std::string_view tag, std::string_view text) {
    Open(tag);
    for (const char c : text) {
      switch (c) {
        case '&': out_.append("&amp;"); break;
        case '<': out_.append("&lt;"); break;
        case '>': out_.append("&gt;"); break;
        // A parser would turn a bare one into a line feed.
        case '\r': out_.append("&#13;"); break;
        default: out_.push_back(c);
      }
    }
    Close(tag);
  }

  void Number(std::string_view tag, std::uint64_t number) { Text(tag, std::to_string(number)); }

  void Time(std::string_view tag, Nanos time, int digits = 3, std::string_view zone = "Z") {
    Open(tag);
    AppendIsoTime(out_, time, digits);
    out_.append(zone);
    Close(tag);
  }

 private:
  std::string& out_;
};

Xml StartDocument(http::Response& response) {
  response.AddHeader("Content-Type", "application/xml");
  response.body = R"(<?xml version="1.0" encoding="UTF-8"?>)";
  return Xml(response.body);
}

// An item has what a directory has.
void AddDetails(Xml& xml, const store::Directory& status, std::uint32_t inode) {
  xml.Time("AccessTime", status.atime);
  xml.Time("CreatingTime", status.ctime);
  xml.Text("Mode", fmt::format("0{:o}", status.mode));
  xml.Text("UID", fmt::format("{:x}", status.uid));
  xml.Text("GID", fmt::format("{:x}", status.gid));
  xml.Number("InodeNumber", inode);
}

void AddEntry(Xml& xml, const store::ListEntry& entry, const std::string& path, bool detailed) {
  if (const ItemHeader* const item = entry.item) {
    xml.Open("Contents");
    xml.Text("Key", path);
    xml.Number("Size", item->body.size);
    xml.Time("LastModified", item->mtime);
    if (item->shard) {
      // Go's client reads the first spelling, and Python's the second.
      xml.Number("LastSequenceId", item->shard->last);
      xml.Number("LastSequenceID", item->shard->last);
    }
    if (detailed) {
      AddDetails(xml,
                 {.mode = item->permissions.mode,
                  .uid = item->permissions.uid,
                  .gid = item->permissions.gid,
                  .atime = item->mtime,
                  .ctime = item->ctime},
                 InodeOf(entry.name, *item));
    }
    return xml.Close("Contents");
  }
  xml.Open("CommonPrefixes");
  xml.Text("Prefix", path + '/');
  if (detailed) {
    xml.Time("LastModified", entry.directory->mtime);
    AddDetails(xml, *entry.directory, store::InodeOfDirectory(entry.directory->id));
    if (const std::optional<store::StreamDef>& stream = entry.directory->definition.stream) {
      xml.Number("ShardCount", stream->shards);
      xml.Number("RetentionPeriodHours", stream->retention_hours);
      xml.Number("RetentionPeriodSec", std::uint64_t{3600} * stream->retention_hours);
    }
  }
  xml.Close("CommonPrefixes");
}

struct ListingQuery {
  std::string prefix;
  std::string marker;
  std::optional<std::size_t> max_keys;
  bool only_directories = false;
  bool detailed = false;

  static Result<ListingQuery> Parse(std::string_view text) {
    const auto is_on = [&](std::string_view name) {
      const std::string value = http::QueryParameter(text, name).value_or("");
      return value == "1" || EqualsIgnoringCase(value, "true");
    };
    ListingQuery query{.prefix = http::QueryParameter(text, "prefix").value_or(""),
                       .marker = http::QueryParameter(text, "marker").value_or(""),
                       .only_directories = is_on("prefix-only"),
                       .detailed = is_on("prefix-info")};
    // Each entry repeats it, doubled slashes included.
    if (query.prefix.size() > 2 * limits::kPathBytes) {
      return Invalid("the prefix is longer than a path's limit of {} bytes", limits::kPathBytes);
    }
    if (const auto count = http::QueryParameter(text, "max-keys")) {
      if (count->empty() || count->find_first_not_of("0123456789") != std::string::npos) {
        return Invalid("max-keys must be an integer of at least 0, not {}", Quote(*count));
      }
      query.max_keys =
          std::min<std::size_t>(ParseInt(*count).value_or(INT64_MAX), limits::kListingEntries);
    }
    return query;
  }

  // Readers such as pyarrow insist that a path starts with the prefix exactly as they spelt it.
  std::string PathOf(std::string_view name) const {
    std::string path = prefix.substr(prefix.starts_with('/') ? 1 : 0);
    if (!path.empty() && !path.ends_with('/')) path.push_back('/');
    return path.append(name);
  }

  std::string_view MarkerName() const {
    const std::string_view path =
        std::string_view(marker).substr(0, marker.find_last_not_of('/') + 1);
    return path.substr(path.rfind('/') + 1);
  }
};

}  // namespace

Status ListContainers(store::Session& session, http::Response& response) {
  SHEAF_ASSIGN(const auto containers, store::ListContainers(session));
  Xml xml = StartDocument(response);
  xml.Open("ListAllMyBucketsResult");
  xml.Open("Owner");
  xml.Number("ID", 0);
  xml.Text("DisplayName", "sheaf");
  xml.Close("Owner");
  xml.Open("Buckets");
  for (const store::Container& container : containers) {
    SHEAF_ASSIGN(const Path root, Path::Parse(container.name));
    if (!store::Sees(session, root)) continue;
    xml.Open("Bucket");
    xml.Text("Name", container.name);
    xml.Time("CreationDate", container.created, 6, "+00:00");
    xml.Number("Id", container.id);
    xml.Close("Bucket");
  }
  xml.Close("Buckets");
  xml.Close("ListAllMyBucketsResult");
  return {};
}

Status ListDirectory(store::Session& session, const Target& target, http::Response& response) {
  SHEAF_ASSIGN(const ListingQuery query, ListingQuery::Parse(target.query));
  Path directory = target.path;
  SHEAF_TRY(directory.Append(query.prefix));
  SHEAF_ASSIGN(const store::Directory listed, store::GetDirectory(session, directory));
  // Clients delete a stream by what one page lists.
  const std::size_t max_keys = query.max_keys.value_or(
      listed.definition.stream ? limits::kListingEntries : limits::kListingDefaultEntries);

  std::string entries;
  Xml entries_xml(entries);
  std::string last_name;
  std::size_t count = 0;
  bool truncated = false;
  const auto add = [&](const store::ListEntry& entry) {
    // A marker cannot fall between an item and a directory of the same name.
    truncated = count >= max_keys && entry.name != last_name;
    if (truncated) return false;
    ++count;
    last_name = entry.name;
    AddEntry(entries_xml, entry, query.PathOf(entry.name), query.detailed);
    return true;
  };
  if (max_keys != 0) {
    SHEAF_TRY(store::List(session, directory, {query.MarkerName(), query.only_directories}, add));
  }

  Xml xml = StartDocument(response);
  xml.Open("ListBucketResult");
  xml.Text("Name", directory.view().container());
  xml.Text("Prefix", query.prefix);
  // XML can carry any path, but not any marker.
  xml.Text("Marker", Path::Parse(query.marker) ? query.marker : "");
  xml.Text("Delimiter", "/");
  xml.Text("NextMarker", count > 0 ? query.PathOf(last_name) : "");
  xml.Number("MaxKeys", max_keys);
  xml.Text("IsTruncated", truncated ? "true" : "false");
  response.body.append(entries);
  xml.Close("ListBucketResult");
  return {};
}

}  // namespace sheaf::v3io

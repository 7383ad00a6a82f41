#include "client/client.h"

#include <algorithm>
#include <cctype>
#include <pugixml.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "model/names.h"
#include "store/keys/names.h"

namespace sheaf::client {
namespace {

// These functions write nothing, so a lost reply cannot leave the outcome unknown.
constexpr std::string_view kReadingFunctions[] = {
    "BatchGetItem", "DescribeTable", "GetChanges", "GetClusterMD", "GetItem",
    "GetItems",     "GetSchema",     "GetStatus",  "ListKeys",     "ListStatus",
    "ListTables",   "PlanQuery",     "Query"};

std::string Escaped(std::string_view path) {
  std::string escaped;
  for (const unsigned char c : path) {
    if (std::isalnum(c) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos) {
      escaped.push_back(c);
    } else {
      escaped += fmt::format("%{:02X}", c);
    }
  }
  return escaped;
}

std::string UrlPath(Target target) {
  return "/" + Escaped(target.path.text()) + (target.is_directory ? "/" : "");
}

std::string IfIdHeader(std::int64_t id) { return fmt::format("X-Sheaf-If-Id: {}\r\n", id); }

std::string ListingUrl(PathView directory, std::size_t entries, std::string_view marker) {
  return fmt::format("/{}/?prefix={}&prefix-info=1&max-keys={}&marker={}",
                     Escaped(directory.container()), Escaped(directory.inside()), entries,
                     Escaped(marker));
}

// Names may be all white space, which the parser would otherwise drop.
pugi::xml_node ParseXml(pugi::xml_document& document, std::string& text, const char* root) {
  const bool parsed = document.load_buffer_inplace(
      text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  return parsed ? document.child(root) : pugi::xml_node();
}

std::vector<DirectoryEntry> EntriesOf(pugi::xml_node listing) {
  std::vector<DirectoryEntry> entries;
  const auto add = [&](pugi::xml_node entry, std::string_view path, bool is_directory) {
    if (path.ends_with('/')) path.remove_suffix(1);
    entries.push_back({.name = std::string(path.substr(path.rfind('/') + 1)),
                       .is_directory = is_directory,
                       .size = entry.child("Size").text().as_llong(),
                       .modified = entry.child_value("LastModified")});
  };
  for (const auto entry : listing.children("Contents")) add(entry, entry.child_value("Key"), false);
  const std::ptrdiff_t objects = std::ssize(entries);
  for (const auto entry : listing.children("CommonPrefixes")) {
    add(entry, entry.child_value("Prefix"), true);
  }
  // The reply lists objects and directories separately, so they are put in one order here. A
  // declared table's items come in the order of their keys' values, which they keep.
  const auto order = [](const DirectoryEntry& entry) {
    return std::pair(store::OrderKeyOf(entry.name), entry.is_directory);
  };
  if (std::ranges::is_sorted(entries.begin(), entries.begin() + objects, {}, order)) {
    std::ranges::sort(entries, {}, order);
  }
  return entries;
}

}  // namespace

Result<Json> Client::Call(std::string_view function, Target target, std::string_view body) {
  if (body.size() > limits::kJsonBodyBytes) {
    return Fail(Code::kTooLarge,
                "the request takes {} bytes, past the limit of {}; send it in smaller parts",
                body.size(), limits::kJsonBodyBytes);
  }
  if (!IsUtf8(body)) return Invalid("the request holds text that is not UTF-8; convert it first");
  const bool reads = std::ranges::find(kReadingFunctions, function) != std::end(kReadingFunctions);
  SHEAF_TRY(Exchange({.method = "POST",
                      .target = UrlPath(target),
                      .function = function,
                      .headers = "X-Sheaf-Types: all\r\n",
                      .body = body,
                      .writes = !reads},
                     target.path));
  if (reply_.empty()) reply_ = "{}";
  Result<Json> reply = parser_.Parse(reply_);
  if (!reply) return NotTheWebApi("a reply that is not JSON");
  return reply;
}

Status Client::Scan(std::string_view function, PathView table, const JsonObject& members,
                    std::optional<std::int64_t> limit, absl::FunctionRef<Status(Json)> visit) {
  std::string marker;
  while (!limit || *limit > 0) {
    JsonObject body = members;
    if (limit) body.Int("Limit", *limit);
    if (!marker.empty()) body.String("Marker", marker);
    SHEAF_ASSIGN(const Json page, Call(function, Directory(table), body.Text()));
    SHEAF_ASSIGN(const Json items, Member(page, "Items"));
    SHEAF_TRY(visit(items));
    if (limit) *limit -= items.size();
    marker = StringMember(page, "NextMarker");
    if (marker.empty()) break;
  }
  return {};
}

Status Client::Upload(PathView object, const ByteStream& bytes, WriteMode mode) {
  return Exchange({.method = "PUT",
                   .target = UrlPath(Object(object)),
                   .range = mode == WriteMode::kAppend ? "-1" : "",
                   .stream = &bytes,
                   .writes = true},
                  object);
}

Status Client::Download(PathView object, absl::FunctionRef<Status(const ByteStream&)> consume) {
  return Stream({.method = "GET", .target = UrlPath(Object(object))}, object, consume);
}

Status Client::DownloadBackup(PathView table,
                              absl::FunctionRef<Status(const ByteStream&)> consume) {
  if (table.empty()) return Stream({.method = "GET", .target = "/_/backup"}, table, consume);
  return Stream({.method = "POST", .target = UrlPath(Directory(table)), .function = "BackupTable"},
                table, consume);
}

Result<Json> Client::RestoreTable(PathView from, PathView to, const ByteStream& backup) {
  SHEAF_TRY(Exchange({.method = "POST",
                      .target = UrlPath(Directory(to)) + "?from=" + Escaped(from.text()),
                      .function = "RestoreTable",
                      .stream = &backup,
                      .writes = true},
                     to));
  Result<Json> reply = parser_.Parse(reply_);
  if (!reply) return NotTheWebApi("a reply that is not JSON");
  return reply;
}

Status Client::Stream(const Request& request, PathView path,
                      absl::FunctionRef<Status(const ByteStream&)> consume) {
  SHEAF_ASSIGN(const ReplyHead head, Start(request, path));
  const auto read = [this](std::span<char> buffer) { return connection_.Read(buffer); };
  return consume({read, head.size});
}

Status Client::WritePart(PathView object, std::int64_t id, std::optional<std::uint64_t> offset,
                         std::string_view bytes, std::function<Status()> before_end) {
  return Exchange(
      {.method = "PUT",
       .target = UrlPath(Object(object)),
       .range = offset ? "" : "-1",
       .headers = IfIdHeader(id) + (offset ? fmt::format("X-Sheaf-Offset: {}\r\n", *offset) : ""),
       .body = bytes,
       .before_end = std::move(before_end),
       .writes = true},
      object);
}

Result<std::size_t> Client::ReadPart(PathView object, std::int64_t id, std::uint64_t offset,
                                     std::span<char> buffer) {
  const std::string range = fmt::format("bytes={}-{}", offset, offset + buffer.size() - 1);
  SHEAF_TRY(Start({.method = "GET",
                   .target = UrlPath(Object(object)),
                   .range = range,
                   .headers = IfIdHeader(id)},
                  object));
  return connection_.Read(buffer);
}

Status Client::Delete(Target target) {
  return Exchange({.method = "DELETE", .target = UrlPath(target), .writes = true}, target.path);
}

// HEAD would be shorter, but it does not tell an object from a directory.
Result<bool> Client::Exists(Target target) {
  const Request probe = target.is_directory
                            ? Request{.method = "GET", .target = ListingUrl(target.path, 0, "")}
                            : Request{.method = "POST",
                                      .target = UrlPath(target),
                                      .function = "GetItem",
                                      .body = R"({"AttributesToGet":"__size"})"};
  const Status status = Exchange(probe, target.path);
  if (!status && status.error().code != Code::kNotFound) return Fail(status.error());
  return status.has_value();
}

Result<std::vector<ContainerEntry>> Client::ListContainers() {
  SHEAF_TRY(Exchange({.method = "GET", .target = "/"}, PathView()));
  pugi::xml_document document;
  const pugi::xml_node listing = ParseXml(document, reply_, "ListAllMyBucketsResult");
  if (!listing) return NotTheWebApi("no list of containers");
  std::vector<ContainerEntry> containers;
  for (const pugi::xml_node bucket : listing.child("Buckets").children("Bucket")) {
    containers.push_back({.name = bucket.child_value("Name"),
                          .id = bucket.child("Id").text().as_llong(),
                          .created = bucket.child_value("CreationDate")});
  }
  return containers;
}

Status Client::List(PathView directory,
                    absl::FunctionRef<Status(std::span<const DirectoryEntry>)> visit) {
  for (std::string marker;;) {
    SHEAF_TRY(Exchange(
        {.method = "GET", .target = ListingUrl(directory, limits::kListingEntries, marker)},
        directory));
    pugi::xml_document document;
    const pugi::xml_node listing = ParseXml(document, reply_, "ListBucketResult");
    if (!listing) return NotTheWebApi("no listing of the directory");
    marker = listing.child_value("NextMarker");
    const bool has_more = listing.child("IsTruncated").text().as_bool();
    SHEAF_TRY(visit(EntriesOf(listing)));
    if (!has_more) return {};
  }
}

Result<ReplyHead> Client::Start(const Request& request, PathView path) {
  SHEAF_ASSIGN(const ReplyHead head, connection_.Send(request));
  rows_read_ += head.rows_read;
  if (head.status / 100 == 2) return head;
  SHEAF_TRY(ReadReply());
  if (const Result<Json> body = parser_.Parse(reply_)) {
    if (std::optional<Error> error = ParseError(*body, path.text())) return Fail(*std::move(error));
  }
  return NotTheWebApi(fmt::format("status {} and {}", head.status, Quote(Trim(reply_))));
}

Status Client::Exchange(const Request& request, PathView path) {
  SHEAF_TRY(Start(request, path));
  return ReadReply();
}

Status Client::ReadReply() {
  reply_.clear();
  char piece[64 * limits::kKiB];
  while (true) {
    SHEAF_ASSIGN(const std::size_t size, connection_.Read(piece));
    if (size == 0) return {};
    reply_.append(piece, size);
  }
}

Failure Client::NotTheWebApi(std::string_view sign) const {
  return Fail(Code::kStorage, "{} answered with {}; check that V3IO_API names a Sheaf server",
              endpoint().Url(), sign);
}

}  // namespace sheaf::client

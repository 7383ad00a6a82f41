#include <chrono>
#include <cmath>
#include <filesystem>
#include <thread>

#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "cli/output/row_printer.h"
#include "client/plain_json.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;

// Less than proxies commonly let a connection stay silent.
constexpr std::int64_t kFollowWaitSeconds = 20;
constexpr std::chrono::seconds kBetweenReconnections{1};
constexpr std::size_t kCursorFileBytes = 4 * limits::kKiB;

struct ChangesOptions {
  std::string table;
  bool follow = false;
  std::string from = "start";
  std::optional<std::string> cursor_file;
  std::optional<std::int64_t> segment;
  std::optional<std::int64_t> segments;
};

// Empty if the file is missing or blank.
Result<std::string> ReadCursorFile(const std::string& path) {
  if (path == "-") return Invalid("--cursor-file is read and then replaced; name a file");
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return "";
  SHEAF_ASSIGN(InputFile file, InputFile::Open(path));
  std::string text(kCursorFileBytes, '\0');
  SHEAF_ASSIGN(const std::size_t size, file.Read(text));
  text.resize(size);
  const std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return std::string(
      Trim(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)));
}

Status AppendChangeLine(std::string& out, Json change) {
  const auto micros = std::llround(change.Find("Time")->AsDouble().value_or(0) * 1e6);
  const std::string time =
      PlainTimeText({micros / 1'000'000, static_cast<std::int32_t>(micros % 1'000'000 * 1000)});
  JsonObject line;
  line.String("kind", client::StringMember(change, "Kind"));
  line.String("key", client::StringMember(change, "Key")).String("time", time);
  line.String("transaction", client::StringMember(change, "Transaction"));
  for (const auto& [member, name] : {std::pair("Old", "old"), {"New", "new"}}) {
    const std::optional<Json> image = change.Find(member);
    if (!image) continue;
    BlobStore blobs;
    SHEAF_ASSIGN(const std::vector<Attribute> attributes, client::ParseTypedItem(*image, blobs));
    std::string text;
    AppendPlainObject(text, attributes, Marks::kAll);
    line.Raw(name, text);
  }
  out.append(line.Text()).push_back('\n');
  return {};
}

Status PrintChangePage(Json page) {
  std::string lines;
  SHEAF_ASSIGN(const Json changes, client::Member(page, "Changes"));
  SHEAF_TRY(changes.ForEachElement([&](Json change) -> Status {
    SHEAF_TRY(client::Member(change, "Time"));
    return AppendChangeLine(lines, change);
  }));
  return PrintJsonLines(lines);
}

// The cursor is saved after its changes have been printed, so an interruption loses none.
Status PrintAndSave(Json page, const std::string& cursor_file) {
  SHEAF_ASSIGN(OutputFile file, OutputFile::Open(cursor_file));
  SHEAF_TRY(PrintChangePage(page));
  SHEAF_TRY(file.Write(fmt::format("{}\n", client::StringMember(page, "Cursor"))));
  return file.CommitDurably();
}

std::string ChangesRequest(const ChangesOptions& options, std::string_view cursor, bool waits) {
  JsonObject request;
  if (cursor.empty()) {
    request.String("From", options.from);
  } else {
    request.String("Cursor", cursor);
  }
  if (options.segment) request.Int("Segment", *options.segment);
  if (options.segments) request.Int("TotalSegment", *options.segments);
  if (waits) request.Int("Wait", kFollowWaitSeconds);
  return request.Text();
}

Status PrintChanges(Client& client, const ChangesOptions& options) {
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.table));
  if (options.segment.has_value() != options.segments.has_value()) {
    return Invalid("give both --segment and --segments, or neither");
  }
  SHEAF_ASSIGN(std::string cursor, options.cursor_file ? ReadCursorFile(*options.cursor_file) : "");
  if (!IsUtf8(cursor)) return Invalid("{} holds no cursor; name a new file", *options.cursor_file);
  // The first request does not wait, so that a mistake shows and a new cursor is saved at once.
  for (bool follows = false;; follows = options.follow) {
    Result<Json> page = client.Call("GetChanges", client::Directory(path),
                                    ChangesRequest(options, cursor, follows));
    if (!page && follows && page.error().code == Code::kUnavailable) {
      std::this_thread::sleep_for(kBetweenReconnections);
      continue;
    }
    if (!page) {
      const bool blames_file = options.cursor_file && !cursor.empty() &&
                               page.error().detail.find("cursor") != std::string::npos;
      if (blames_file) page.error().detail += fmt::format(" (it is in {})", *options.cursor_file);
      return Fail(std::move(page.error()));
    }
    const std::string_view next = client::StringMember(*page, "Cursor");
    SHEAF_TRY(options.cursor_file && next != cursor ? PrintAndSave(*page, *options.cursor_file)
                                                    : PrintChangePage(*page));
    cursor = next;
    SHEAF_ASSIGN(const Json more, client::Member(*page, "More"));
    if (!options.follow && more.AsBool() != true) return {};
  }
}

struct FeedOptions {
  std::string table;
  std::optional<std::string> images;
  std::optional<std::int64_t> keep;
  FormatOptions format;
};

Result<Json> CallOnFeed(Client& client, std::string_view function, const FeedOptions& options,
                        const JsonObject& request = {}) {
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.table));
  return client.Call(function, client::Directory(path), request.Text());
}

// Those of a feed that is on stay as they are.
Result<std::string> DefaultImages(Client& client, const FeedOptions& options) {
  const Result<Json> table = CallOnFeed(client, "DescribeTable", options);
  if (!table && table.error().code != Code::kNotFound) return Fail(table.error());
  const std::string_view images = table ? client::StringMember(*table, "Changes") : "off";
  return std::string(images == "off" ? "both" : images);
}

Status TurnFeedOn(Client& client, const FeedOptions& options) {
  SHEAF_ASSIGN(const std::string images,
               options.images ? *options.images : DefaultImages(client, options));
  if (images != "keys" && images != "new" && images != "old" && images != "both") {
    return Invalid("--images is {}; write keys, new, old or both", Quote(images));
  }
  JsonObject request;
  request.String("Changes", images);
  if (options.keep) request.Int("KeepChangesFor", *options.keep);
  SHEAF_TRY(CallOnFeed(client, "SetTable", options, request));
  return {};
}

Status TurnFeedOff(Client& client, const FeedOptions& options) {
  // SetTable would create a table whose name was mistyped.
  SHEAF_TRY(CallOnFeed(client, "DescribeTable", options));
  SHEAF_TRY(CallOnFeed(client, "SetTable", options, JsonObject().String("Changes", "off")));
  return {};
}

Status ShowFeed(Client& client, const FeedOptions& options) {
  SHEAF_ASSIGN(const Json table, CallOnFeed(client, "DescribeTable", options));
  const Attribute record[] = {
      {"images", Value::String(client::StringMember(table, "Changes"))},
      {"keep_seconds", Value::Int(client::IntMember(table, "KeepChangesFor").value_or(0))}};
  return PrintRecord(options.format, record);
}

}  // namespace

Command ChangesCommand() {
  auto options = std::make_shared<ChangesOptions>();
  return {
      .name = "changes",
      .summary = "Print a table's changes as JSON lines, and follow them",
      .details =
          "`sheaf feed on` starts a table's feed. The cursor is saved after its changes are "
          "printed, so a run\nthat is cut off may be followed by a repeat, and never by a gap.",
      .examples = {"sheaf changes bigdata/orders",
                   "sheaf changes bigdata/orders --follow --from now --cursor-file orders.cursor"},
      .arguments = {{"TABLE", &options->table, "The table, as CONTAINER/TABLE"},
                    {"-f,--follow", &options->follow,
                     "Wait for further changes, also across a restart of the server"},
                    {"--from WHEN", &options->from,
                     "start, now, Unix seconds, or a time like 2025-01-31T09:00:00Z"},
                    {"--cursor-file FILE", &options->cursor_file,
                     "Keep the position here. Once it holds one, that replaces --from"},
                    {"--segment N",
                     &options->segment,
                     "Read only this share of the row groups, counted from 0",
                     {.max = limits::kSegments - 1}},
                    {"--segments N",
                     &options->segments,
                     "How many readers share the feed",
                     {.min = 1, .max = limits::kSegments}}},
      .run = WithClient(PrintChanges, options)};
}

Command FeedCommand() {
  auto options = std::make_shared<FeedOptions>();
  const Argument table{"TABLE", &options->table, "The table, as CONTAINER/TABLE"};
  return {.name = "feed",
          .summary = "Turn a table's change feed on or off",
          .details = "The feed covers the table's partitions. `sheaf changes` reads it.",
          .examples = {"sheaf feed on bigdata/orders", "sheaf feed show bigdata/orders"},
          .subcommands = {
              {.name = "on",
               .summary = "Start the feed or change what it keeps, creating a missing table",
               .examples = {"sheaf feed on bigdata/orders --images new --keep 3600"},
               .arguments = {table,
                             {"--images WHICH", &options->images,
                              "keys, new, old or both; by default both, or as it was set"},
                             {"--keep SECONDS",
                              &options->keep,
                              "How long a change stays; by default a day, or as it was set",
                              {.min = 1, .max = limits::kTimeToLiveSeconds}}},
               .run = WithClient(TurnFeedOn, options)},
              {.name = "off",
               .summary = "End the feed, and free its changes",
               .examples = {"sheaf feed off bigdata/orders"},
               .arguments = {table},
               .run = WithClient(TurnFeedOff, options)},
              {.name = "show",
               .summary = "Print what the feed keeps, and for how long",
               .examples = {"sheaf feed show bigdata/orders"},
               .arguments = {table, options->format.JsonFlag(), options->format.TableFlag()},
               .run = WithClient(ShowFeed, options)}}};
}

}  // namespace sheaf::cli

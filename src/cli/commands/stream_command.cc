#include <algorithm>
#include <chrono>
#include <thread>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/typed_text.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "cli/output/row_printer.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

constexpr std::chrono::milliseconds kFollowPause{250};
constexpr std::int64_t kRecordsPerRead = 1000;
constexpr std::size_t kRecordRequestBytes = 4 * limits::kMiB;

struct StreamOptions {
  std::string path;
  std::int64_t shards = 1;
  std::int64_t retention_hours = 24;
  std::vector<std::string> data;
  std::optional<std::string> key;
  std::optional<std::int64_t> shard;
  std::string from = "earliest";
  std::optional<std::int64_t> limit;
  bool follow = false;
  bool only_data = false;
  FormatOptions format;
};

Result<Json> CallStream(client::Client& client, const StreamOptions& options,
                        std::string_view function, std::string_view body = "{}") {
  SHEAF_ASSIGN(const Path path, ParseStorePath(options.path));
  return client.Call(function, client::Directory(path), body);
}

std::int64_t NumberIn(Json object, std::string_view name) {
  return client::IntMember(object, name).value_or(0);
}

Result<std::int64_t> CountShards(client::Client& client, const StreamOptions& options) {
  SHEAF_ASSIGN(const Json reply, CallStream(client, options, "DescribeStream"));
  const std::int64_t shards = NumberIn(reply, "ShardCount");
  if (options.shard < shards) return shards;
  return Invalid("{} has the shards 0 to {}, and no shard {}", Quote(options.path), shards - 1,
                 *options.shard);
}

Status CreateStream(client::Client& client, const StreamOptions& options) {
  client::JsonObject request;
  request.Int("ShardCount", options.shards).Int("RetentionPeriodHours", options.retention_hours);
  SHEAF_TRY(CallStream(client, options, "CreateStream", request.Text()));
  return {};
}

Status GrowStream(client::Client& client, const StreamOptions& options) {
  SHEAF_TRY(
      CallStream(client, options, "UpdateStream", JsonObjectOf("ShardCount", options.shards)));
  return {};
}

Status DescribeStream(client::Client& client, const StreamOptions& options) {
  SHEAF_ASSIGN(const Json reply, CallStream(client, options, "DescribeStream"));
  const Attribute record[] = {
      {"shards", Value::Int(NumberIn(reply, "ShardCount"))},
      {"retention_hours", Value::Int(NumberIn(reply, "RetentionPeriodHours"))}};
  return PrintRecord(options.format, record);
}

// Gathers records into requests.
class RecordSender {
 public:
  RecordSender(client::Client& client, const StreamOptions& options)
      : client_(client), options_(options) {}

  Status Add(std::string_view data) {
    if (data.size() > limits::kRecordDataBytes) {
      SHEAF_TRY(Flush());
      return Stopped({Code::kTooLarge, fmt::format("a record has more than the limit of {} bytes",
                                                   limits::kRecordDataBytes)});
    }
    JsonWriter json(records_.append(waiting_++ == 0 ? "" : ","));
    AppendBase64(json.BeginObject().Key("Data").BeginRaw().append("\""), data);
    records_.push_back('"');
    if (options_.key) json.Member("PartitionKey", *options_.key);
    if (options_.shard) json.Member("ShardId", *options_.shard);
    json.EndObject();
    const bool is_full =
        waiting_ == limits::kRecordsPerRequest || records_.size() >= kRecordRequestBytes;
    return is_full ? Flush() : Status();
  }

  Status Flush() {
    if (waiting_ == 0) return {};
    const std::string body = fmt::format(R"({{"Records":[{}]}})", std::exchange(records_, {}));
    const Result<Json> reply = CallStream(client_, options_, "PutRecords", body);
    if (!reply) return Stopped(reply.error());
    if (NumberIn(*reply, "FailedRecordCount") != 0) {
      return Stopped({Code::kNoSuchShard, "the stream was replaced by one without that shard"});
    }
    sent_ += std::exchange(waiting_, 0);
    return {};
  }

 private:
  Failure Stopped(Error error) const {
    if (sent_ == 0) return Fail(std::move(error));
    return Within(fmt::format("after {} records were appended", sent_), std::move(error));
  }

  client::Client& client_;
  const StreamOptions& options_;
  std::string records_;
  std::size_t waiting_ = 0;
  std::size_t sent_ = 0;
};

// It sends what each read brought, so the lines of a slow pipe do not wait for later ones.
Status SendLines(RecordSender& sender) {
  SHEAF_ASSIGN(InputFile input, InputFile::Open("-"));
  std::string buffer(limits::kMiB, '\0');
  std::string line;
  bool is_first = true;
  const auto end_line = [&] {
    std::string_view data = line;
    if (std::exchange(is_first, false) && data.starts_with("\xEF\xBB\xBF")) data.remove_prefix(3);
    if (data.ends_with('\r')) data.remove_suffix(1);
    Status added = data.empty() ? Status() : sender.Add(data);
    line.clear();
    return added;
  };
  while (true) {
    SHEAF_ASSIGN(const std::size_t size, input.Read(buffer));
    if (size == 0) return end_line();
    for (std::string_view rest(buffer.data(), size); !rest.empty();) {
      const bool is_whole = rest.find('\n') != std::string_view::npos;
      line.append(TakeUntil(rest, '\n'));
      // The sender refuses a line that has grown so long.
      if (is_whole || line.size() > 2 * limits::kRecordDataBytes) SHEAF_TRY(end_line());
    }
    SHEAF_TRY(sender.Flush());
  }
}

Status PutRecords(client::Client& client, const StreamOptions& options) {
  if (options.key && !IsUtf8(*options.key)) return Invalid("--key must be UTF-8");
  SHEAF_TRY(CountShards(client, options));
  RecordSender sender(client, options);
  if (options.data.empty()) SHEAF_TRY(SendLines(sender));
  for (const std::string& data : options.data) SHEAF_TRY(sender.Add(data));
  return sender.Flush();
}

// The members of Seek.
Result<client::JsonObject> ParseFrom(const StreamOptions& options) {
  client::JsonObject seek;
  for (const std::string_view type : {"EARLIEST", "LATEST"}) {
    if (EqualsIgnoringCase(options.from, type)) return seek.String("Type", type);
  }
  if (const std::optional<std::int64_t> sequence = ParseInt(options.from)) {
    if (!options.shard) return Invalid("each shard numbers its own records; give a --shard");
    return seek.String("Type", "SEQUENCE").Int("StartingSequenceNumber", *sequence);
  }
  BlobStore blobs;
  const Result<Value> time = ReadTypedText("--from", FieldType::kTimestamp, options.from, blobs);
  if (!time || time->type() != Value::Type::kTimestamp) {
    return Invalid(
        "--from takes earliest, latest, a record's number or a time like 2025-01-02T03:04:05Z, "
        "not {}",
        Quote(options.from));
  }
  seek.String("Type", "TIME");
  seek.Int("TimestampSec", std::max<std::int64_t>(time->as_time().seconds, 0));
  return seek.Int("TimestampNSec", time->as_time().nanos);
}

// Reads shards in turn, a page from each.
class StreamPrinter {
 public:
  StreamPrinter(client::Client& client, const StreamOptions& options, client::JsonObject seek)
      : client_(client),
        options_(options),
        seek_(std::move(seek)),
        left_(options.limit.value_or(INT64_MAX)),
        printer_(options.format) {}

  Status Run() {
    for (bool is_behind = true; left_ > 0 && (is_behind || options_.follow);) {
      if (!std::exchange(is_behind, false)) std::this_thread::sleep_for(kFollowPause);
      SHEAF_ASSIGN(const std::int64_t shards, CountShards(client_, options_));
      locations_.resize(shards);
      const std::int64_t end = options_.shard ? *options_.shard + 1 : shards;
      for (std::int64_t shard = options_.shard.value_or(0); shard < end && left_ > 0; ++shard) {
        SHEAF_ASSIGN(const bool has_more, ReadPage(shard));
        is_behind |= has_more;
      }
      // All of a shard that appears from now on is later than "latest".
      if (EqualsIgnoringCase(options_.from, "latest")) {
        seek_ = client::JsonObject().String("Type", "EARLIEST");
      }
      if (options_.follow && std::exchange(has_new_rows_, false)) SHEAF_TRY(printer_.Finish());
    }
    return options_.follow || options_.only_data ? Status() : printer_.Finish();
  }

 private:
  Result<bool> ReadPage(std::int64_t shard) {
    std::string& location = locations_[shard];
    if (location.empty()) {
      const std::string seek = client::JsonObject(seek_).Int("ShardId", shard).Text();
      const Result<Json> found = CallStream(client_, options_, "Seek", seek);
      if (!found && found.error().code == Code::kNotFound) return false;
      if (!found) return Fail(found.error());
      location = client::StringMember(*found, "Location");
    }
    client::JsonObject request;
    request.Int("ShardId", shard).String("Location", location);
    request.Int("Limit", std::min(left_, kRecordsPerRead));
    SHEAF_ASSIGN(const Json page, CallStream(client_, options_, "GetRecords", request.Text()));
    SHEAF_ASSIGN(const Json records, client::Member(page, "Records"));
    SHEAF_TRY(records.ForEachElement([&](Json record) { return Add(shard, record); }));
    SHEAF_TRY(Print(std::exchange(lines_, {})));
    left_ -= static_cast<std::int64_t>(records.size());
    location = client::StringMember(page, "NextLocation");
    return NumberIn(page, "RecordsBehindLatest") > 0;
  }

  Status Add(std::int64_t shard, Json record) {
    const auto bytes_of = [&](std::string_view name) {
      return DecodeBase64(client::StringMember(record, name)).value_or("");
    };
    const auto show = [](std::string_view bytes) {
      return IsUtf8(bytes) ? Value::String(bytes) : Value::Blob(bytes);
    };
    const std::string data = bytes_of("Data");
    if (options_.only_data) {
      lines_.append(terminal::OutputIsTerminal() ? terminal::EscapeControls(data) : data) += '\n';
      return {};
    }
    const Timestamp arrival{NumberIn(record, "ArrivalTimeSec"),
                            static_cast<std::int32_t>(NumberIn(record, "ArrivalTimeNSec"))};
    std::vector<Attribute> row = {{"shard", Value::Int(shard)},
                                  {"sequence", Value::Int(NumberIn(record, "SequenceNumber"))},
                                  {"arrived", Value::Time(arrival)}};
    if (record.Find("PartitionKey")) {
      row.push_back({"key", Value::String(client::StringMember(record, "PartitionKey"))});
    }
    const std::string client_info = bytes_of("ClientInfo");
    if (record.Find("ClientInfo")) row.push_back({"client_info", show(client_info)});
    row.push_back({"data", show(data)});
    has_new_rows_ = true;
    return printer_.Add(row);
  }

  client::Client& client_;
  const StreamOptions& options_;
  client::JsonObject seek_;
  std::int64_t left_;
  std::vector<std::string> locations_;  // By shard; empty until it has had a record.
  RowPrinter printer_;
  bool has_new_rows_ = false;
  std::string lines_;
};

Status ReadStream(client::Client& client, const StreamOptions& options) {
  SHEAF_ASSIGN(client::JsonObject seek, ParseFrom(options));
  return StreamPrinter(client, options, std::move(seek)).Run();
}

}  // namespace

Command StreamCommand() {
  auto options = std::make_shared<StreamOptions>();
  const Argument path{"STREAM", &options->path, "The stream, such as bigdata/clicks"};
  const Bounds shard_count{.min = 1, .max = limits::kShards};
  return {
      .name = "stream",
      .summary = "Create, write and read streams of records",
      .details = "`sheaf rm -r` deletes a stream.",
      .examples = {"sheaf stream create bigdata/clicks --shards 4",
                   "sheaf stream put bigdata/clicks < clicks.jsonl",
                   "sheaf stream read bigdata/clicks --follow"},
      .subcommands = {
          {.name = "create",
           .summary = "Create a stream",
           .examples = {"sheaf stream create bigdata/clicks --shards 4 --retention-hours 72"},
           .arguments = {path,
                         {"--shards N", &options->shards, "How many logs it has", shard_count},
                         {"--retention-hours N",
                          &options->retention_hours,
                          "How long it keeps a record",
                          {.min = 1, .max = limits::kRetentionHours}}},
           .run = WithClient(CreateStream, options)},
          {.name = "describe",
           .summary = "Show a stream's shard count and retention period",
           .examples = {"sheaf stream describe bigdata/clicks"},
           .arguments = {path, options->format.JsonFlag(), options->format.TableFlag()},
           .run = WithClient(DescribeStream, options)},
          {.name = "grow",
           .summary = "Give a stream more shards",
           .examples = {"sheaf stream grow bigdata/clicks 8"},
           .arguments = {path, {"SHARDS", &options->shards, "How many it is to have", shard_count}},
           .run = WithClient(GrowStream, options)},
          {.name = "put",
           .summary = "Append records",
           .details = "Without --key or --shard, the shards take turns.",
           .examples = {"sheaf stream put bigdata/clicks --key ann '{\"page\": \"/\"}'",
                        "sheaf stream put bigdata/clicks < clicks.jsonl"},
           .arguments =
               {path,
                {"[DATA]", &options->data,
                 "A record each; by default each line of standard input that is not empty"},
                {"--key TEXT", &options->key, "Records with one key stay in order"},
                {"--shard N", &options->shard, "Append to this shard, counting from 0"}},
           .run = WithClient(PutRecords, options)},
          {.name = "read",
           .summary = "Print records, each shard's in order",
           .examples = {"sheaf stream read bigdata/clicks --from latest --follow",
                        "sheaf stream read bigdata/clicks --shard 0 --from 1500 --data"},
           .arguments = {path,
                         {"--shard N", &options->shard, "Read only this shard, counting from 0"},
                         {"--from WHERE", &options->from,
                          "earliest, latest, a time in RFC 3339, or a record's number"},
                         {"--limit N", &options->limit, "Stop after this many", {.min = 1}},
                         {"--follow", &options->follow, "Go on printing records as they arrive"},
                         {"--data", &options->only_data,
                          "Print only each record's data, as a line"},
                         options->format.JsonFlag(),
                         options->format.TableFlag()},
           .run = WithClient(ReadStream, options)}}};
}

}  // namespace sheaf::cli

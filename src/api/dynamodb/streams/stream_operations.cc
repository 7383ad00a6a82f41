#include <algorithm>
#include <cmath>
#include <map>

#include "api/dynamodb/operations.h"
#include "api/dynamodb/streams/records.h"
#include "api/dynamodb/tables/description.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/tables/settings.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/bytes.h"
#include "base/text.h"
#include "store/changes/feed_periods.h"
#include "store/changes/read_changes.h"

namespace sheaf::dynamodb {
namespace {

constexpr Length kStreamArnLength{37, 1024};
constexpr Length kShardIdLength{28, 65};
constexpr Length kSequenceNumberLength{21, 40};
constexpr Length kIteratorLength{1, 2048};
constexpr std::string_view kIteratorPurpose = "shard iterator";

// What an ARN says of a stream. They sort as ListStreams gives them.
struct StreamName {
  std::string table;
  std::string label;

  auto operator<=>(const StreamName&) const = default;
};

struct Stream {
  store::Table table;
  store::FeedPeriod period;
};

// It grants nothing, as its table is looked up in the container of whoever sends it.
struct ShardIterator {
  std::string Text() const {
    std::string bytes;
    AppendLittle(bytes, table_id);
    for (const Nanos time : {began, position, issued}) AppendLittle(bytes, time);
    return Seal(kIteratorPurpose, bytes.append(table));
  }

  static Result<ShardIterator> Parse(std::string_view text) {
    const std::string bytes = Unseal(kIteratorPurpose, text).value_or("");
    ByteReader reader(bytes);
    ShardIterator read{reader.Little<std::uint64_t>(), reader.Little<Nanos>(),
                       reader.Little<Nanos>(), reader.Little<Nanos>(), std::string(reader.rest())};
    if (IsResourceName(read.table) && store::IsStamp(read.position) &&
        store::IsStamp(read.issued)) {
      return read;
    }
    return Invalid(
        "Invalid ShardIterator; send one from GetShardIterator or GetRecords, unchanged");
  }

  std::uint64_t table_id = 0;
  Nanos began = 0;
  Nanos position = 0;  // As ReadFeedPeriod takes it.
  Nanos issued = 0;
  std::string table;
};

StreamName StreamNameIn(const Input& input, std::string_view member) {
  const std::optional<std::string_view> arn = input.Text(member, kStreamArnLength);
  if (!arn) return {};
  std::string_view rest = ResourceOfArn(*arn).value_or("");
  const std::string_view table = TakeUntil(rest, '/');
  if (!IsResourceName(table) || TakeUntil(rest, '/') != "stream" || rest.empty()) {
    input.faults().Note(
        Invalid("Invalid {}: {}; give a table's LatestStreamArn", member, Quote(*arn)));
  }
  return {std::string(table), std::string(rest)};
}

Failure NoSuchStream() {
  return Fail(
      Code::kNotFound,
      "Requested resource not found: the stream was disabled over a day ago, or never existed");
}

// The result refers to `path`.
Result<Stream> OpenStream(Call& call, PathView path, std::string_view label) {
  SHEAF_ASSIGN(const store::Table table, OpenTable(call, path));
  for (const auto& period : store::FeedPeriodsOf(table.definition, call.session.store().Now())) {
    if (StreamLabelOf(period.began) == label) return Stream{table, period};
  }
  return NoSuchStream();
}

std::string ShardIdOf(const Stream& stream) {
  return fmt::format("shardId-{:020}-{:08x}", stream.period.began / 1'000'000,
                     static_cast<std::uint32_t>(stream.table.id));
}

Result<store::PeriodPage> ReadStream(
    Call& call, const Stream& stream, Nanos position, std::size_t most,
    absl::FunctionRef<Result<bool>(const store::ChangeRow&)> visit) {
  Result<store::PeriodPage> page =
      store::ReadFeedPeriod(call.session, stream.table, stream.period.began, position, most, visit);
  if (page || page.error().code != Code::kGone) return page;
  return Raise(Exception::kTrimmedDataAccess,
               "The records after this position have been trimmed; start again at TRIM_HORIZON");
}

// The position itself if it can be read from, and for 0 the oldest that can.
Result<Nanos> CheckPosition(Call& call, const Stream& stream, Nanos position) {
  const auto never = [](const store::ChangeRow&) { return Result<bool>(false); };
  SHEAF_ASSIGN(const store::PeriodPage page, ReadStream(call, stream, position, 0, never));
  return page.position;
}

// Every later write lies above it, once it has settled. Nullopt if the call must first wait for
// that.
std::optional<Nanos> LatestPosition(Call& call, const Stream& stream) {
  if (stream.period.ended != 0) return stream.period.ended;
  engine::Engine& engine = call.session.store().engine();
  CallState& state = call.state;
  if (state.awaited_stamp) return std::min(*state.awaited_stamp, engine.SettledStamp());
  const Nanos present = engine.PresentStamp();
  if (present <= engine.SettledStamp()) return present;
  state.awaited_stamp = present;
  state.watch = engine.WatchStamp(present);
  state.deadline = std::chrono::steady_clock::now() + limits::kSettlingTime;
  return std::nullopt;
}

}  // namespace

Status ListStreams(Call& call) {
  const Input& input = call.input;
  const Path only = input.Has("TableName") ? TablePathIn(call, input) : Path();
  const std::size_t most = std::min(input.Int("Limit", 1).value_or(INT64_MAX), limit::kListedNames);
  const StreamName after = StreamNameIn(input, "ExclusiveStartStreamArn");
  SHEAF_TRY(call.faults().Check());

  std::map<StreamName, Nanos> streams;
  bool has_more = false;
  const auto add = [&](std::string_view table, const store::TableDef& definition) {
    for (const auto& period : store::FeedPeriodsOf(definition, call.session.store().Now())) {
      StreamName name{std::string(table), StreamLabelOf(period.began)};
      if (name > after) streams.emplace(std::move(name), period.began);
      if (streams.size() <= most) continue;
      streams.erase(std::prev(streams.end()));
      has_more = true;
    }
  };
  if (only.view().empty()) {
    SHEAF_TRY(ForEachTable(call, add));
  } else {
    SHEAF_ASSIGN(const store::Table table, OpenTable(call, only));
    add(only.view().name(), table.definition);
  }
  JsonWriter json(call.reply);
  json.BeginObject().Key("Streams").BeginArray();
  std::string arn;
  for (const auto& [name, began] : streams) {
    json.BeginObject().Member("StreamArn", arn = StreamArn(call, name.table, began));
    json.Member("TableName", name.table).Member("StreamLabel", name.label).EndObject();
  }
  json.EndArray();
  if (has_more) json.Member("LastEvaluatedStreamArn", arn);
  json.EndObject();
  return {};
}

Status DescribeStream(Call& call) {
  const Input& input = call.input;
  const StreamName name = StreamNameIn(input.Require("StreamArn"), "StreamArn");
  std::ignore = input.Int("Limit", 1, limit::kListedNames);
  const std::string_view after = input.Text("ExclusiveStartShardId", kShardIdLength).value_or("");
  // It asks for the children of a shard, and a shard here never splits.
  const std::optional<Input> filter = input.Object("ShardFilter");
  const bool wants_children = filter && filter->Require("Type").Choice("Type", {"CHILD_SHARDS"});
  if (filter) std::ignore = filter->RequiredText("ShardId", kShardIdLength);
  SHEAF_TRY(call.faults().Check());
  const Path path = PathOfTable(call, name.table);
  SHEAF_ASSIGN(const Stream stream, OpenStream(call, path, name.label));

  const store::FeedPeriod& period = stream.period;
  JsonWriter json(call.reply);
  json.BeginObject().Key("StreamDescription").BeginObject();
  json.Member("StreamArn", StreamArn(call, name.table, period.began))
      .Member("StreamLabel", name.label);
  json.Member("StreamStatus", period.ended == 0 ? "ENABLED" : "DISABLED");
  json.Member("StreamViewType", StreamViewTypeOf(period.images)).Member("TableName", name.table);
  WriteTime(json, "CreationRequestDateTime", period.began);
  WriteKeySchema(json, KeySchema(stream.table.definition));
  json.Key("Shards").BeginArray();
  if (ShardIdOf(stream) > after && !wants_children) {
    json.BeginObject()
        .Member("ShardId", ShardIdOf(stream))
        .Key("SequenceNumberRange")
        .BeginObject();
    json.Member("StartingSequenceNumber", SequenceNumberOf(1));
    if (period.ended != 0) json.Member("EndingSequenceNumber", SequenceNumberOf(period.ended));
    json.EndObject().EndObject();
  }
  json.EndArray().EndObject().EndObject();
  return {};
}

Status GetShardIterator(Call& call) {
  enum Start : std::uint8_t { kHorizon, kLatest, kAtNumber, kAfterNumber, kAtTime };
  const Input& input = call.input;
  const StreamName name = StreamNameIn(input.Require("StreamArn"), "StreamArn");
  const std::string_view shard = input.RequiredText("ShardId", kShardIdLength);
  const auto start =
      input.Require("ShardIteratorType")
          .Choice<Start>("ShardIteratorType", {"TRIM_HORIZON", "LATEST", "AT_SEQUENCE_NUMBER",
                                               "AFTER_SEQUENCE_NUMBER", "AT_TIMESTAMP"});
  const std::optional<std::string_view> number =
      input.Text("SequenceNumber", kSequenceNumberLength);
  const std::optional<double> seconds = input.Number("Timestamp");
  SHEAF_TRY(call.faults().Check());
  if (number.has_value() != (start == kAtNumber || start == kAfterNumber) ||
      seconds.has_value() != (start == kAtTime)) {
    return Invalid(
        "AT_SEQUENCE_NUMBER and AFTER_SEQUENCE_NUMBER need a SequenceNumber, AT_TIMESTAMP needs a "
        "Timestamp, and no other ShardIteratorType takes either");
  }
  const Path path = PathOfTable(call, name.table);
  SHEAF_ASSIGN(const Stream stream, OpenStream(call, path, name.label));
  if (shard != ShardIdOf(stream)) {
    return Fail(Code::kNotFound, "Requested resource not found: Shard does not exist");
  }

  std::optional<Nanos> position = 0;
  if (number) {
    position = ParseSequenceNumber(*number);
    if (!position || (stream.period.ended != 0 && position > stream.period.ended)) {
      return Invalid("Invalid SequenceNumber for the shard: {}", Quote(*number));
    }
    *position -= start == kAtNumber;
    // After the shard's starting number come all its records.
    if (position == 1) position = 0;
    SHEAF_TRY(CheckPosition(call, stream, *position));
  } else if (start != kHorizon) {
    constexpr auto kLastSecond = static_cast<double>(limits::kFurthestSecond);
    position = seconds ? std::llround(std::clamp(*seconds, 0.0, kLastSecond) * 1e6) * 1000 - 1
                       : LatestPosition(call, stream);
    if (!position) return {};
    SHEAF_ASSIGN(const Nanos oldest, CheckPosition(call, stream, 0));
    if (position <= oldest) position = 0;
  }
  const ShardIterator iterator{stream.table.id, stream.period.began, *position,
                               call.session.store().Now(), name.table};
  call.reply = JsonObjectOf("ShardIterator", iterator.Text());
  return {};
}

Status GetRecords(Call& call) {
  const std::string_view text = call.input.RequiredText("ShardIterator", kIteratorLength);
  const std::size_t most =
      call.input.Int("Limit", 1, limit::kRecordsPerPage).value_or(limit::kRecordsPerPage);
  SHEAF_TRY(call.faults().Check());
  SHEAF_ASSIGN(ShardIterator iterator, ShardIterator::Parse(text));
  const Nanos now = call.session.store().Now();
  if (std::chrono::nanoseconds(now - iterator.issued) > limit::kIteratorLife) {
    return Raise(
        Exception::kExpiredIterator,
        "Iterator expired: it lasts {} minutes; get one AFTER_SEQUENCE_NUMBER of the last record",
        limit::kIteratorLife.count());
  }
  const Path path = PathOfTable(call, iterator.table);
  SHEAF_ASSIGN(const Stream stream, OpenStream(call, path, StreamLabelOf(iterator.began)));
  if (stream.table.id != iterator.table_id) return NoSuchStream();

  std::string& reply = call.reply = R"({"Records":[)";
  const RecordSource source{stream.table, stream.period.images, call.region};
  std::size_t count = 0;
  std::size_t size = 0;
  const auto append = [&](const store::ChangeRow& change) -> Result<bool> {
    SHEAF_ASSIGN(const std::size_t record_size, AppendRecord(reply, source, change));
    count += record_size != 0;
    size += record_size;
    return count < most && size < limit::kPageSize;
  };
  SHEAF_ASSIGN(const store::PeriodPage page,
               ReadStream(call, stream, iterator.position, most, append));
  reply.push_back(']');
  iterator.position = page.position;
  iterator.issued = now;
  if (!page.is_last) AppendJsonString(AddMember(reply, "NextShardIterator"), iterator.Text());
  reply.push_back('}');
  store::changes_read.Add(count);
  return {};
}

}  // namespace sheaf::dynamodb

#include <algorithm>
#include <limits>

#include "api/frames/record_frames.h"
#include "api/frames/stream_calls.h"
#include "base/text.h"
#include "model/plain_json.h"
#include "store/streams/shard_reader.h"
#include "store/streams/streams.h"

namespace sheaf::frames {
namespace {

constexpr std::int64_t kDefaultFrameRecords = 1024;

// Nullopt unless it is "now", or like "now-90m".
std::optional<double> SecondsAgo(std::string_view text) {
  if (text == "now") return 0;
  if (!text.starts_with("now-")) return std::nullopt;
  const std::size_t unit = std::string_view("mhd").find(text.back());
  const std::optional<std::int64_t> count = ParseInt(text.substr(4, text.size() - 5));
  if (unit == std::string_view::npos || !count || *count < 0) return std::nullopt;
  return static_cast<double>(*count) * std::array{60, 3600, 86'400}[unit];
}

Result<Nanos> ParseStart(std::string_view text, Nanos now) {
  constexpr Nanos kSecond = sheaf::kNanosPerSecond;
  constexpr std::int64_t kFurthest = limits::kFurthestSecond;
  if (const std::optional<double> ago = SecondsAgo(text)) {
    return now - static_cast<Nanos>(std::min<double>(*ago, kFurthest)) * kSecond;
  }
  if (const std::optional<std::int64_t> millis = ParseInt(text)) {
    if (*millis >= 0 && *millis <= kFurthest * 1000) return *millis * (kSecond / 1000);
  } else if (const Result<Value> time = ParsePlainTime(text)) {
    return std::clamp<std::int64_t>(time->as_time().seconds, -1, kFurthest) * kSecond +
           time->as_time().nanos;
  }
  return Invalid(
      "start must be a time in RFC 3339 or in Unix milliseconds, or one like 'now-90m', not {}",
      Quote(text));
}

Result<store::SeekTarget> ParseSeek(const pb::ReadRequest& request, Nanos now) {
  using enum store::SeekTarget::Type;
  const auto is = [&](std::string_view name) { return EqualsIgnoringCase(request.seek(), name); };
  if (is("earliest")) return store::SeekTarget{kEarliest};
  if (is("latest") || is("late")) return store::SeekTarget{kLatest};
  if (is("seq") || is("sequence")) {
    if (request.sequence() < 0) return Invalid("sequence must not be negative");
    return store::SeekTarget{.type = kSequence,
                             .sequence = static_cast<std::uint64_t>(request.sequence())};
  }
  if (!is("time")) {
    return Invalid("seek must be 'earliest', 'latest', 'sequence' or 'time', not {}",
                   Quote(request.seek()));
  }
  SHEAF_ASSIGN(const Nanos time, ParseStart(Trim(request.start()), now));
  return store::SeekTarget{kTime, time};
}

}  // namespace

Status ReadStream(store::Session& session, PathView stream, const pb::ReadRequest& request,
                  Nulls nulls, FrameSink send) {
  const std::optional<std::int64_t> number = ParseInt(request.shard_id());
  if (!number) {
    return Invalid("shard_id must be a shard's number, such as '0', not {}",
                   Quote(request.shard_id()));
  }
  if (request.message_limit() < 0) return Invalid("the rows in a message must not be negative");
  const std::uint64_t frame_records =
      request.message_limit() != 0 ? request.message_limit() : kDefaultFrameRecords;
  SHEAF_ASSIGN(const store::SeekTarget target, ParseSeek(request, session.store().Now()));
  SHEAF_TRY(store::GetStream(session, stream));
  const store::ShardRef shard{stream, *number};
  Result<std::string> location = store::SeekShard(session, shard, target);
  if (!location)
    return location.error().code == Code::kNotFound ? Status() : Fail(location.error());

  // Writers that outpace the client must not keep the call from ending.
  for (std::uint64_t left = std::numeric_limits<std::uint64_t>::max(); left > 0;) {
    RecordFrame frame;
    const auto add = [&](const store::StreamRecord& record) -> Result<bool> {
      return frame.Add(record);
    };
    SHEAF_ASSIGN(store::RecordPage page,
                 store::ReadRecords(session, shard, *location, std::min(left, frame_records), add));
    if (frame.rows() == 0) break;
    session.AwaitDurable();
    SHEAF_TRY(send(frame.Message(nulls)));
    *location = std::move(page.next_location);
    left = std::min(left - frame.rows(), page.records_behind);
  }
  return {};
}

}  // namespace sheaf::frames

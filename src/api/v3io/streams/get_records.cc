#include <algorithm>

#include "api/v3io/functions.h"
#include "api/v3io/streams/addresses.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace sheaf::v3io {
namespace {

constexpr std::int64_t kDefaultRecords = 1000;
constexpr Nanos kNanosPerMillisecond = 1'000'000;

Result<store::SeekTarget> DecodeSeekTarget(const Members& members) {
  using enum store::SeekTarget::Type;
  SHEAF_ASSIGN(const std::string_view type, members.RequiredText("Type"));
  if (type == "EARLIEST") return store::SeekTarget{kEarliest};
  if (type == "LATEST") return store::SeekTarget{kLatest};
  if (type == "SEQUENCE") {
    SHEAF_ASSIGN(const auto sequence, members.Int("StartingSequenceNumber", 0));
    if (!sequence) return Invalid("the Type SEQUENCE needs a StartingSequenceNumber");
    return store::SeekTarget{.type = kSequence, .sequence = static_cast<std::uint64_t>(*sequence)};
  }
  if (type != "TIME") {
    return Invalid("Type must be EARLIEST, LATEST, TIME or SEQUENCE, not {}", Quote(type));
  }
  // A later second is surely a time in milliseconds, which would silently find nothing.
  SHEAF_ASSIGN(const auto seconds, members.Int("TimestampSec", 0, limits::kFurthestSecond));
  SHEAF_ASSIGN(const auto nanos, members.Int("TimestampNSec", 0, kNanosPerSecond - 1));
  if (!seconds) return Invalid("the Type TIME needs a TimestampSec");
  return store::SeekTarget{kTime, *seconds * kNanosPerSecond + nanos.value_or(0)};
}

// Writes the elements of Records. The writer would take longer over their names than all else.
class RecordEncoder {
 public:
  RecordEncoder(std::string& out, http::MemoryShare& memory) : out_(out), memory_(memory) {}

  // False if the reply is full.
  Result<bool> Add(const store::StreamRecord& record) {
    const std::size_t end = out_.size();
    if (has_records_) out_.push_back(',');
    if (record.arrival != arrival_) SpellArrival(record.arrival);
    AppendInt(out_.append(start_), static_cast<std::int64_t>(record.sequence));
    if (record.partition_key) {
      AppendJsonString(out_.append(R"(,"PartitionKey":)"), *record.partition_key);
    }
    if (record.client_info) {
      AppendBase64(out_.append(R"(,"ClientInfo":")"), *record.client_info);
      out_.push_back('"');
    }
    AppendBase64(out_.append(R"(,"Data":")"), record.data);
    out_.append(R"("})");
    if (std::exchange(has_records_, true) && out_.size() > limits::kRecordPageBytes) {
      out_.resize(end);
      return false;
    }
    if (out_.size() / limits::kMiB != end / limits::kMiB) SHEAF_TRY(memory_.GrowTo(out_.size()));
    return true;
  }

 private:
  void SpellArrival(Nanos arrival) {
    arrival_ = arrival;
    AppendInt(start_.assign(R"({"ArrivalTimeSec":)"), arrival / kNanosPerSecond);
    AppendInt(start_.append(R"(,"ArrivalTimeNSec":)"), arrival % kNanosPerSecond);
    start_.append(R"(,"SequenceNumber":)");
  }

  std::string& out_;
  http::MemoryShare& memory_;
  bool has_records_ = false;
  Nanos arrival_ = -1;
  std::string start_;  // How a record of that arrival starts.
};

}  // namespace

Status SeekShard(Call& call) {
  SHEAF_ASSIGN(const store::ShardRef shard, AddressShard(call));
  SHEAF_ASSIGN(const store::SeekTarget target, DecodeSeekTarget(call.members));
  SHEAF_ASSIGN(const std::string location, store::SeekShard(call.session, shard, target));
  call.response.body = JsonObjectOf("Location", location);
  return {};
}

Status GetRecords(Call& call) {
  SHEAF_ASSIGN(const store::ShardRef shard, AddressShard(call));
  SHEAF_ASSIGN(const std::string_view location, call.members.RequiredText("Location"));
  // Go's client sends 0 for a limit that is not set.
  SHEAF_ASSIGN(const auto limit, call.members.Int("Limit", 0));
  JsonWriter json(call.response.body);
  RecordEncoder records(json.BeginObject().Key("Records").BeginRaw().append("["), call.memory);
  SHEAF_ASSIGN(
      const store::RecordPage page,
      store::ReadRecords(call.session, shard, location, limit > 0 ? *limit : kDefaultRecords,
                         [&](const store::StreamRecord& record) { return records.Add(record); }));
  call.response.body.push_back(']');
  json.Member("NextLocation", page.next_location);
  json.Member("MSecBehindLatest", page.time_behind / kNanosPerMillisecond);
  json.Member("RecordsBehindLatest", page.records_behind).EndObject();
  return {};
}

}  // namespace sheaf::v3io

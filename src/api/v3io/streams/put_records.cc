#include <algorithm>

#include "api/v3io/errors.h"
#include "api/v3io/functions.h"
#include "api/v3io/streams/addresses.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/streams/append.h"

namespace sheaf::v3io {
namespace {

// The records of a request, which refer to its JSON.
class RecordDecoder {
 public:
  RecordDecoder(std::size_t json_bytes, std::size_t count) {
    // Base64 is longer than its bytes, so they never move.
    blobs_.reserve(json_bytes);
    records_.reserve(count);
  }

  Status Add(Json json) {
    Status added = Decode(json, records_.emplace_back());
    if (added) return {};
    return Within(fmt::format("record {} (counting from 0)", records_.size() - 1),
                  std::move(added.error()));
  }

  std::span<const store::NewRecord> records() const { return records_; }

 private:
  Status Decode(Json json, store::NewRecord& record) {
    SHEAF_ASSIGN(const Members members, Members::Of(json, "a record"));
    SHEAF_ASSIGN(const std::string_view data, members.RequiredText("Data"));
    SHEAF_ASSIGN(record.data, Blob("Data", data));
    if (json.size() > 1) {
      SHEAF_ASSIGN(const auto client_info, members.OptionalText("ClientInfo"));
      if (client_info) {
        SHEAF_ASSIGN(record.client_info, Blob("ClientInfo", *client_info));
      }
      SHEAF_ASSIGN(record.partition_key, members.OptionalText("PartitionKey"));
      SHEAF_ASSIGN(record.shard, members.Int("ShardId", INT64_MIN));
    }
    return store::CheckRecordSize(record);
  }

  Result<std::string_view> Blob(std::string_view name, std::string_view text) {
    if (!DecodeBase64(text, decoded_)) {
      return Invalid("{} must be padded base64, not {}", name, Quote(text));
    }
    const std::size_t start = blobs_.size();
    return std::string_view(blobs_.append(decoded_)).substr(start);
  }

  std::vector<store::NewRecord> records_;
  std::string blobs_;
  std::string decoded_;
};

void WritePlaces(std::string& out, std::span<const store::RecordPlace> places) {
  JsonWriter json(out);
  json.BeginObject().Member("FailedRecordCount",
                            std::ranges::count(places, 0U, &store::RecordPlace::sequence));
  json.Key("Records").BeginArray();
  for (const store::RecordPlace& place : places) {
    if (place.sequence == 0) {
      WriteError(json,
                 {Code::kNoSuchShard, fmt::format("the stream has no shard {}", place.shard)});
      continue;
    }
    // The writer would take longer over these names than the store over the record.
    AppendInt(json.BeginRaw().append(R"({"SequenceNumber":)"),
              static_cast<std::int64_t>(place.sequence));
    AppendInt(out.append(R"(,"ShardId":)"), place.shard);
    out.push_back('}');
  }
  json.EndArray().EndObject();
}

}  // namespace

Status PutRecords(Call& call) {
  SHEAF_ASSIGN(const PathView stream, AddressStream(call));
  SHEAF_ASSIGN(const Json list, call.members.RequiredArray("Records", SIZE_MAX));
  if (list.size() > limits::kRecordsPerRequest) {
    return Invalid("Records has {} entries and the limit is {}; split the request", list.size(),
                   limits::kRecordsPerRequest);
  }
  RecordDecoder decoder(call.json_text.size(), list.size());
  SHEAF_TRY(list.ForEachElement([&](Json record) { return decoder.Add(record); }));
  SHEAF_ASSIGN(const auto places, store::AppendRecords(call.session, stream, decoder.records()));
  WritePlaces(call.response.body, places);
  return {};
}

}  // namespace sheaf::v3io

#include "store/streams/chunks.h"

#include "api/frames/frame_reader.h"
#include "api/frames/record_frames.h"
#include "base/bytes.h"
#include "tests/fuzz/target.h"

// The input is a chunk of a stream's records, as a damaged store gives it. What the records hold is
// anyone's to choose, and Frames makes rows of it.
namespace sheaf::fuzz {
namespace {

void RequireReadableFrame(const frames::RecordFrame& frame) {
  for (const frames::Nulls nulls : {frames::Nulls::kListed, frames::Nulls::kForPandas}) {
    const std::string message = frame.Message(nulls);
    Require(Must(frames::FrameReader::Parse(message)).rows() == frame.rows(),
            "a frame has a row for each record");
  }
}

void RunChunk(std::string_view input) {
  const Result<store::Chunk> chunk = store::Chunk::Parse(input, 1000);
  std::vector<store::StreamRecord> records;
  if (!Accepted(chunk) || !Accepted(chunk->Decode(records))) return;
  Require(records.back().sequence == 1000, "a chunk ends with the record that its key names");
  std::optional<frames::RecordFrame> frame(std::in_place);
  for (const store::StreamRecord& record : records) {
    if (frame->Add(record)) continue;
    RequireReadableFrame(*frame);
    Require(frame.emplace().Add(record), "an empty frame takes any record", record.data);
  }
  RequireReadableFrame(*frame);
}

Seeds SampleChunks() {
  const std::string_view data[] = {R"({"a":1,"b":"x","c":[true],"d":null,"seq_number":2.5})",
                                   R"({"a":"y","d":false,"a":18446744073709551615})", "\xFF"};
  std::string chunk;
  AppendLittle<std::uint16_t>(chunk, std::size(data));
  AppendLittle(chunk, 1'700'000'000 * kNanosPerSecond);
  for (const std::string_view each : data) {
    chunk.push_back(3);
    for (const std::string_view field : {each, std::string_view("info"), std::string_view("key")}) {
      AppendSized(chunk, field);
    }
  }
  return {chunk};
}

const Target kChunks("chunks", RunChunk, SampleChunks);

}  // namespace
}  // namespace sheaf::fuzz

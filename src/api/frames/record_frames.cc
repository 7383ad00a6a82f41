#include "api/frames/record_frames.h"

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "base/text.h"
#include "frames.pb.h"

namespace sheaf::frames {
namespace {

constexpr std::string_view kTimeColumn = "stream_time";
constexpr std::string_view kSequenceIndex = "seq_number";
// Each row has a cell for every member of any other, so a frame may far outgrow its records.
constexpr std::size_t kRecordFrameBytes = 32 * limits::kMiB;
// The most that a number takes, or a null besides its column's name.
constexpr std::size_t kRecordCellBytes = 24;

}  // namespace

RecordFrame::Member RecordFrame::MemberOf(std::string_view name, Json json) {
  // These would clash with the frame's own.
  if (name == kTimeColumn) name = "_stream_time";
  if (name == kSequenceIndex) name = "_seq_number";
  if (json.is_null()) return {name};
  if (const auto flag = json.AsBool()) return {name, FieldType::kBoolean, Value::Bool(*flag)};
  if (const auto text = json.AsString())
    return {name, FieldType::kString, Keep(std::string(*text))};
  if (json.is_object() || json.is_array()) return {name, FieldType::kString, Keep(json.Text())};
  if (const auto whole = json.AsInt()) return {name, FieldType::kDouble, Value::Int(*whole)};
  const std::optional<double> number = json.AsDouble();
  return {name, FieldType::kDouble,
          Value::Double(number ? *number : std::strtod(json.Text().c_str(), nullptr))};
}

std::vector<RecordFrame::Member> RecordFrame::MembersOf(std::string_view data) {
  std::vector<Member> members;
  if (Trim(data).starts_with('{')) {
    if (const Result<Json> object = parser_.Parse(data_.assign(data))) {
      std::ignore = object->ForEachMember([&](std::string_view name, Json json) {
        members.push_back(MemberOf(name, json));
        return Status();
      });
      // Of two members with one name, the later counts.
      std::ranges::reverse(members);
      std::ranges::stable_sort(members, {}, &Member::name);
      const auto repeats = std::ranges::unique(members, {}, &Member::name);
      members.erase(repeats.begin(), repeats.end());
      return members;
    }
  }
  if (IsUtf8(data)) return {{"raw_data", FieldType::kString, Keep(std::string(data))}};
  // No client can read a frame with a string that is not UTF-8.
  std::string text;
  AppendBase64(text, data);
  return {{"raw_data_base64", FieldType::kString, Keep(std::move(text))}};
}

bool RecordFrame::Add(const store::StreamRecord& record) {
  const std::vector<Member> members = MembersOf(record.data);
  std::size_t row_bytes = std::max(row_bytes_, 2 * kRecordCellBytes);
  for (const Member& member : members) {
    const auto place = places_.find(member.name);
    if (place == places_.end()) {
      row_bytes += member.name.size() + kRecordCellBytes;
    } else if (const FieldType type = columns_[place->second].type;
               member.value && type != FieldType::kNull && type != member.type) {
      return false;
    }
  }
  const std::size_t data_bytes = data_bytes_ + record.data.size();
  if (!rows_.empty() && data_bytes + (rows_.size() + 1) * row_bytes > kRecordFrameBytes)
    return false;
  data_bytes_ = data_bytes;
  row_bytes_ = row_bytes;

  Row row{record.sequence, record.arrival};
  for (const Member& member : members) {
    const auto [place, is_new] = places_.emplace(member.name, columns_.size());
    if (is_new) columns_.push_back({place->first, FieldType::kNull, place->second});
    if (!member.value) continue;
    columns_[place->second].type = member.type;
    row.cells.emplace_back(place->second, *member.value);
  }
  rows_.push_back(std::move(row));
  return true;
}

std::string RecordFrame::Message(Nulls nulls) const {
  const std::size_t time_cell = columns_.size();
  std::vector<FrameBuilder::Column> columns = columns_;
  columns.push_back({std::string(kTimeColumn), FieldType::kTimestamp, time_cell});
  columns.push_back({std::string(kSequenceIndex), FieldType::kLong, time_cell + 1, true});
  std::vector<table::Cell> cells(columns.size());
  FrameBuilder builder(std::move(columns), nulls);
  for (const Row& row : rows_) {
    std::ranges::fill(cells, std::nullopt);
    for (const auto& [place, value] : row.cells) cells[place] = value;
    Timestamp arrival;
    arrival.seconds = row.arrival / sheaf::kNanosPerSecond;
    arrival.nanos = static_cast<decltype(arrival.nanos)>(row.arrival % sheaf::kNanosPerSecond);
    cells[time_cell] = Value::Time(arrival);
    cells[time_cell + 1] = Value::Int(static_cast<std::int64_t>(row.sequence));
    // No two rows share an index, so it takes them all.
    builder.Add(cells);
  }
  pb::Frame labels;
  pb::NamedValue& label = *labels.add_labels();
  label.set_name("last_seq");
  label.mutable_value()->set_ival(static_cast<std::int64_t>(rows_.back().sequence));
  // Two protobuf messages in a row read as one with the fields of both.
  return std::string(builder.Take()) + labels.SerializeAsString();
}

}  // namespace sheaf::frames

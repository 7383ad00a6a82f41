#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/frames/frame_builder.h"
#include "base/json.h"
#include "store/streams/record.h"

namespace sheaf::frames {

// Collects a stream's records into a frame, whose columns are the members that they turn out to
// have.
class RecordFrame {
 public:
  // Adds nothing and returns false if the record has to start a new frame: this one is full, or has
  // one of its members with another type. An empty frame takes any record.
  bool Add(const store::StreamRecord& record);

  std::size_t rows() const { return rows_.size(); }
  // The Frame message. There must be a row.
  std::string Message(Nulls nulls) const;

 private:
  struct Member {
    std::string_view name;
    FieldType type = FieldType::kNull;
    table::Cell value;
  };
  struct Row {
    std::uint64_t sequence = 0;
    Nanos arrival = 0;
    std::vector<std::pair<std::size_t, Value>> cells;  // Each after its column's place.
  };

  std::vector<Member> MembersOf(std::string_view data);
  Member MemberOf(std::string_view name, Json json);
  Value Keep(std::string text) { return Value::String(texts_.emplace_back(std::move(text))); }

  JsonParser parser_;
  std::string data_;
  std::deque<std::string> texts_;
  std::vector<FrameBuilder::Column> columns_;
  std::map<std::string, std::size_t, std::less<>> places_;  // Of the columns, by name.
  std::vector<Row> rows_;
  std::size_t data_bytes_ = 0;
  std::size_t row_bytes_ = 0;  // The most that a row takes besides its texts.
};

}  // namespace sheaf::frames

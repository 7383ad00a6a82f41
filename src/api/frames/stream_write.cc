#include <cmath>
#include <deque>
#include <set>

#include "api/frames/frame_reader.h"
#include "api/frames/stream_calls.h"
#include "base/text.h"
#include "model/plain_json.h"
#include "store/streams/append.h"
#include "store/streams/streams.h"

namespace sheaf::frames {
namespace {

constexpr std::size_t kRecordBatchBytes = 4 * limits::kMiB;

// Of the indices, and then the columns.
Result<std::vector<std::string>> MemberNames(const FrameReader& frame) {
  std::vector<std::string> names;
  for (const FrameReader::Column& index : frame.indices()) {
    const std::string unnamed = names.empty() ? "idx" : fmt::format("idx-{}", names.size());
    names.emplace_back(index.name.empty() ? unnamed : index.name);
  }
  for (const FrameReader::Column& column : frame.columns()) names.emplace_back(column.name);
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!IsUtf8(name)) return Invalid("the column name {} is not UTF-8", Quote(name));
    if (!seen.insert(name).second) {
      return Invalid("two columns or indices are named {}; rename one", Quote(name));
    }
  }
  return names;
}

// Gives `visit` each row as a JSON object without its nulls.
Status ForEachObject(const FrameReader& frame, absl::FunctionRef<Status(std::string_view)> visit) {
  SHEAF_ASSIGN(const std::vector<std::string> names, MemberNames(frame));
  std::vector<Attribute> members;
  std::string text;
  return frame.ForEachRow([&](std::span<const table::Cell> cells) {
    members.clear();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const table::Cell& cell = cells[i];
      if (!cell || (cell->type() == Value::Type::kDouble && std::isnan(cell->as_double())))
        continue;
      members.push_back({names[i], *cell});
    }
    text.clear();
    AppendPlainObject(text, members, Marks::kNone);
    return visit(text);
  });
}

}  // namespace

Status CreateStream(store::Session& session, PathView stream, const pb::CreateRequest& request) {
  if (request.shards() < 0 || request.shards() > limits::kShards) {
    return Invalid("shards must be from 1 to {}, not {}", limits::kShards, request.shards());
  }
  if (request.retention_hours() < 0 || request.retention_hours() > limits::kRetentionHours) {
    return Invalid("retention_hours must be from 1 to {}, not {}", limits::kRetentionHours,
                   request.retention_hours());
  }
  store::StreamDef definition;
  if (request.shards() != 0) definition.shards = request.shards();
  if (request.retention_hours() != 0) definition.retention_hours = request.retention_hours();
  Status created = store::CreateStream(session, stream, definition);
  if (created || created.error().code != Code::kItemExists) return created;
  SHEAF_TRY(store::GetStream(session, stream));
  return {};
}

Result<std::size_t> WriteStream(Call& call, store::Session& session, PathView stream,
                                std::string_view message) {
  SHEAF_ASSIGN(const FrameReader frame, FrameReader::Parse(message));
  std::size_t row = 0;
  SHEAF_TRY(ForEachObject(frame, [&](std::string_view object) -> Status {
    SHEAF_TRY(session.CheckCancellation());
    if (Status fits = store::CheckRecordSize({object}); !fits) {
      return Within(fmt::format("row {} (counting from 0)", row), std::move(fits.error()));
    }
    ++row;
    return {};
  }));

  std::deque<std::string> objects;
  std::vector<store::NewRecord> records;
  std::size_t bytes = 0;
  const auto flush = [&]() -> Status {
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_TRY(store::AppendRecords(session, stream, records));
    call.NoteChange();
    objects.clear();
    records.clear();
    bytes = 0;
    return {};
  };
  SHEAF_TRY(ForEachObject(frame, [&](std::string_view object) {
    records.push_back({{objects.emplace_back(object)}});
    bytes += object.size();
    return bytes < kRecordBatchBytes && records.size() < limits::kRecordsPerRequest ? Status()
                                                                                    : flush();
  }));
  if (!records.empty()) SHEAF_TRY(flush());
  return frame.rows();
}

}  // namespace sheaf::frames

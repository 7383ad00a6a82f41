#include "import/uploader.h"

#include "base/json_writer.h"
#include "base/limits.h"

namespace sheaf::importing {
namespace {

constexpr std::size_t kLanes = 3;
constexpr std::size_t kBatchBytes = limits::kMiB;
// A column's name is in the schema, where it may be escaped, and its cell may outgrow its text.
constexpr std::size_t kColumnBytes = 2 * limits::kAttributeNameBytes + 100;
static_assert(kBatchBytes + 6 * limits::kImportRowBytes + limits::kImportColumns * kColumnBytes <
              limits::kJsonBodyBytes);

// A batch is answered with 200 even if its entries fail.
Status CheckBatchResults(Json reply) {
  return reply.Find("Results").value_or(reply).ForEachElement([](Json result) -> Status {
    const std::optional<Json> message = result.Find("ErrorMessage");
    return message ? Invalid("{}", message->AsString().value_or("")) : Status();
  });
}

}  // namespace

Uploader::Uploader(const client::Endpoint& endpoint, PathView table, const Layout& layout)
    : table_(table), layout_(layout) {
  while (lanes_.size() < kLanes) lanes_.emplace_back(endpoint);
}

std::string Uploader::RequestBody(std::string_view rows) const {
  std::string body;
  JsonWriter json(body);
  json.BeginObject();
  if (layout_.is_by_name()) {
    json.Key("Operations");
  } else {
    AppendSchema(json.Key("Schema").BeginRaw(), layout_.ToSchema());
    json.ArrayMember("PartitionBy", layout_.PartitionNames()).Key("Rows");
  }
  json.BeginArray().Raw(rows).EndArray().EndObject();
  return body;
}

Status Uploader::Add(std::string_view key, std::string_view row) {
  const bool is_full = rows_ == limits::kOperations || filling_.size() >= kBatchBytes;
  if (is_full) SHEAF_TRY(key == last_key_ ? Flush() : Send());
  last_key_ = key;
  if (rows_++ > 0) filling_.push_back(',');
  filling_.append(row);
  return {};
}

Status Uploader::Flush() {
  if (rows_ > 0) SHEAF_TRY(Send());
  for (Lane& lane : lanes_) {
    if (lane.reply.valid()) SHEAF_TRY(lane.reply.get());
  }
  return {};
}

Status Uploader::Send() {
  Lane& lane = lanes_[batches_++ % kLanes];
  if (lane.reply.valid()) SHEAF_TRY(lane.reply.get());
  lane.sending.swap(filling_);
  filling_.clear();
  rows_ = 0;
  lane.reply = std::async(std::launch::async, [this, &lane]() -> Status {
    const bool is_batch = layout_.is_by_name();
    SHEAF_ASSIGN(const Json reply,
                 lane.client.Call(is_batch ? "BatchWriteItem" : "WriteRows",
                                  client::Directory(table_), RequestBody(lane.sending)));
    return is_batch ? CheckBatchResults(reply) : Status();
  });
  return {};
}

}  // namespace sheaf::importing

#include "import/uploader.h"

#include <cmath>

#include "base/hash.h"
#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/names.h"
#include "model/value_json.h"
#include "store/keys/names.h"

namespace sheaf::importing {
namespace {

constexpr std::size_t kLanes = 2;
constexpr std::size_t kBatchBytes = limits::kMiB;
// A column's name is in the schema, where it may be escaped, and its cell may outgrow its text.
constexpr std::size_t kColumnBytes = 2 * limits::kAttributeNameBytes + 100;
static_assert(kBatchBytes + 6 * limits::kImportRowBytes + limits::kImportColumns * kColumnBytes <
              limits::kJsonBodyBytes);

// The type of value that WriteRows takes without a tag in this column.
std::optional<Value::Type> UntaggedTypeOf(const Column& column) {
  using enum Value::Type;
  if (column.type == FieldType::kDate && !column.keeps_values) return kString;
  for (const Value::Type type : {kInt, kDouble, kBool, kString, kTimestamp}) {
    if (FieldTypeOf(type) == column.type) return type;
  }
  return std::nullopt;
}

void AppendUntaggedCell(std::string& out, const Value& value) {
  const Value::Type type = value.type();
  if (type == Value::Type::kInt) return AppendInt(out, value.as_int());
  if (type == Value::Type::kString) return AppendJsonString(out, value.bytes());
  if (type == Value::Type::kBool) {
    out.append(value.as_bool() ? "true" : "false");
    return;
  }
  if (type == Value::Type::kTimestamp) {
    AppendTimestamp(out.append("\""), value.as_time());
  } else if (std::isfinite(value.as_double())) {
    return AppendDouble(out, value.as_double());
  } else {
    AppendDouble(out.append("\""), value.as_double());
  }
  out.push_back('"');
}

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
  for (const Column& column : layout.columns) {
    if (column.type != FieldType::kNull) untagged_types_.push_back(UntaggedTypeOf(column));
  }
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

// Rows are encoded by hand, since JsonWriter takes nearly twice as long over each.
void Uploader::AppendRow(std::string& out, const Converter& row) const {
  const std::span<const table::Cell> values = row.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    out.push_back(i == 0 ? '[' : ',');
    if (!values[i]) {
      out.append("null");
    } else if (values[i]->type() == untagged_types_[i]) {
      AppendUntaggedCell(out, *values[i]);
    } else {
      AppendTypedValue(out, *values[i]);
    }
  }
  out.push_back(']');
}

// No column is empty in a layout by name, so each has its value at its own index.
void Uploader::AppendPut(std::string& out, const Converter& row) const {
  JsonWriter json(out);
  json.BeginObject().Key("Put").BeginObject().Member("Key", row.name()).Key("Item").BeginObject();
  for (std::size_t i = 0; i < row.values().size(); ++i) {
    const table::Cell& value = row.values()[i];
    if (!value || i == layout_.key) continue;
    AppendTypedValue(json.Key(layout_.columns[i].name).BeginRaw(), *value);
  }
  json.EndObject().EndObject().EndObject();
}

Status Uploader::Add(const Converter& row) {
  // The hash's top bits also place a group in the store, so two lanes write to different key
  // ranges.
  Lane& lane = lanes_[(Hash(store::SplitName(row.name()).sharding_key) >> 32) * kLanes >> 32];
  std::string& out = lane.filling;
  if (lane.rows++ > 0) out.push_back(',');
  if (layout_.is_by_name()) {
    AppendPut(out, row);
  } else {
    AppendRow(out, row);
  }
  const bool is_full = lane.rows == limits::kOperations || out.size() >= kBatchBytes;
  return is_full ? Send(lane) : Status();
}

Status Uploader::Finish() {
  for (Lane& lane : lanes_) {
    if (lane.rows > 0) SHEAF_TRY(Send(lane));
  }
  for (Lane& lane : lanes_) {
    if (lane.reply.valid()) SHEAF_TRY(lane.reply.get());
  }
  return {};
}

Status Uploader::Send(Lane& lane) {
  if (lane.reply.valid()) SHEAF_TRY(lane.reply.get());
  lane.sending.swap(lane.filling);
  lane.filling.clear();
  lane.rows = 0;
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

#include "api/frames/transport/json_requests.h"

#include "base/json.h"

namespace sheaf::frames {
namespace {

// Copies the members of a JSON object into a request, and keeps the first error.
class JsonRequest {
 public:
  JsonRequest(Json object, Status& status) : object_(object), status_(status) {}

  std::string Text(std::string_view name) const {
    return std::string(Get(object_.Find(name), &Json::AsString, name, "a string"));
  }
  std::int64_t Int(std::string_view name) const {
    return Get(object_.Find(name), &Json::AsInt, name, "an integer");
  }
  bool Flag(std::string_view name) const {
    return Get(object_.Find(name), &Json::AsBool, name, "true or false");
  }

  void Texts(std::string_view name, google::protobuf::RepeatedPtrField<std::string>& out) const {
    ForEachElement(name, [&](Json element) {
      *out.Add() = Get(element, &Json::AsString, name, "a list of strings");
    });
  }
  void Ints(std::string_view name, google::protobuf::RepeatedField<std::int64_t>& out) const {
    ForEachElement(name, [&](Json element) {
      out.Add(Get(element, &Json::AsInt, name, "a list of integers"));
    });
  }

  std::optional<Json> Object(std::string_view name) const {
    const std::optional<Json> member = object_.Find(name);
    if (member && !member->is_object()) Mistyped(name, "an object");
    return member;
  }

  template <typename Request>
  void SessionAndBackend(Request& request) const {
    request.set_backend(Text("backend"));
    const std::optional<Json> object = Object("session");
    if (!object) return;
    const JsonRequest json(*object, status_);
    pb::Session& session = *request.mutable_session();
    session.set_container(json.Text("container"));
    session.set_user(json.Text("user"));
    session.set_password(json.Text("password"));
    session.set_token(json.Text("token"));
  }

 private:
  void Mistyped(std::string_view name, std::string_view kind) const {
    if (status_) status_ = Invalid("the member '{}' must be {}", name, kind);
  }

  template <typename T>
  T Get(std::optional<Json> json, std::optional<T> (Json::*as)() const, std::string_view name,
        std::string_view kind) const {
    const std::optional<T> value = json ? (*json.*as)() : T();
    if (!value) Mistyped(name, kind);
    return value.value_or(T());
  }

  void ForEachElement(std::string_view name, absl::FunctionRef<void(Json)> visit) const {
    const std::optional<Json> list = object_.Find(name);
    if (!list) return;
    if (!list->is_array()) Mistyped(name, "a list");
    std::ignore = list->ForEachElement([&](Json element) {
      visit(element);
      return Status();
    });
  }

  Json object_;
  Status& status_;
};

void Decode(const JsonRequest& json, pb::ReadRequest& request) {
  request.set_table(json.Text("table"));
  json.Texts("columns", *request.mutable_columns());
  request.set_filter(json.Text("filter"));
  request.set_limit(json.Int("limit"));
  request.set_message_limit(json.Int("message_limit"));
  json.Ints("segments", *request.mutable_segments());
  request.set_total_segments(json.Int("total_segments"));
  json.Texts("sharding_keys", *request.mutable_sharding_keys());
  request.set_sort_key_range_start(json.Text("sort_key_range_start"));
  request.set_sort_key_range_end(json.Text("sort_key_range_end"));
  request.set_reset_index(json.Flag("reset_index"));
  request.set_multi_index(json.Flag("multi_index"));
  request.set_query(json.Text("query"));
  request.set_group_by(json.Text("group_by"));
  request.set_marker(json.Text("marker"));
  request.set_start(json.Text("start"));
  request.set_end(json.Text("end"));
  request.set_step(json.Text("step"));
  request.set_aggregators(json.Text("aggregators"));
  request.set_seek(json.Text("seek"));
  request.set_shard_id(json.Text("shard_id"));
  request.set_sequence(json.Int("sequence"));
  request.set_aggregation_window(json.Text("aggregation_window"));
}

void Decode(const JsonRequest& json, pb::DeleteRequest& request) {
  request.set_table(json.Text("table"));
  request.set_filter(json.Text("filter"));
  request.set_if_missing(json.Int("if_missing") == 1);
  request.set_start(json.Text("start"));
  request.set_end(json.Text("end"));
  json.Texts("metrics", *request.mutable_metrics());
}

void Decode(const JsonRequest& json, pb::ExecRequest& request) {
  request.set_table(json.Text("table"));
  request.set_command(json.Text("command"));
  const std::optional<Json> arguments = json.Object("args");
  if (!arguments) return;
  // The commands take only strings, so any other value is left without a type.
  std::ignore = arguments->ForEachMember([&](std::string_view name, Json value) {
    if (value.is_null()) return Status();
    pb::NamedValue& argument = *request.add_args();
    argument.set_name(std::string(name));
    if (const auto text = value.AsString()) argument.mutable_value()->set_sval(std::string(*text));
    return Status();
  });
}

void Decode(const JsonRequest& json, pb::CreateRequest& request) {
  request.set_table(json.Text("table"));
  request.set_shards(json.Int("shards"));
  request.set_retention_hours(json.Int("retention_hours"));
}

void Decode(const JsonRequest&, pb::HistoryRequest&) {}

template <typename Request>
Status ParseAndDecode(std::string_view text, Request& request) {
  std::string body(text);
  JsonParser parser;
  SHEAF_ASSIGN(const Json object, parser.Parse(body));
  if (!object.is_object()) return Invalid("the request must be a JSON object");
  Status decoded;
  const JsonRequest json(object, decoded);
  json.SessionAndBackend(request);
  Decode(json, request);
  return decoded;
}

}  // namespace

Status ParseJsonRequest(std::string_view text, pb::ReadRequest& request) {
  return ParseAndDecode(text, request);
}

Status ParseJsonRequest(std::string_view text, pb::DeleteRequest& request) {
  return ParseAndDecode(text, request);
}

Status ParseJsonRequest(std::string_view text, pb::ExecRequest& request) {
  return ParseAndDecode(text, request);
}

Status ParseJsonRequest(std::string_view text, pb::CreateRequest& request) {
  return ParseAndDecode(text, request);
}

Status ParseJsonRequest(std::string_view text, pb::HistoryRequest& request) {
  return ParseAndDecode(text, request);
}

}  // namespace sheaf::frames

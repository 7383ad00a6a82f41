#include "client/json_object.h"

#include "base/json_writer.h"

namespace sheaf::client {

JsonObject& JsonObject::Raw(std::string_view name, std::string_view json) {
  Add(name) = json;
  return *this;
}

JsonObject& JsonObject::String(std::string_view name, std::string_view text) {
  JsonWriter(Add(name)).Value(text);
  return *this;
}

JsonObject& JsonObject::Strings(std::string_view name, std::span<const std::string> texts) {
  JsonWriter json(Add(name));
  json.BeginArray();
  for (const std::string& text : texts) json.Value(text);
  json.EndArray();
  return *this;
}

JsonObject& JsonObject::Int(std::string_view name, std::int64_t value) {
  JsonWriter(Add(name)).Value(value);
  return *this;
}

JsonObject& JsonObject::Bool(std::string_view name, bool value) {
  JsonWriter(Add(name)).Value(value);
  return *this;
}

std::string JsonObject::Text() const {
  std::string text;
  JsonWriter json(text);
  json.BeginObject();
  for (const auto& [name, value] : members_) json.Key(name).Raw(value);
  json.EndObject();
  return text;
}

}  // namespace sheaf::client

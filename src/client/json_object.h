#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"

namespace sheaf::client {

// Builds the text of a JSON object, such as a request's body.
class JsonObject {
 public:
  // Adds a member whose value is already JSON.
  JsonObject& Raw(std::string_view name, std::string_view json) {
    if (!members_.empty()) members_.push_back(',');
    AppendJsonString(members_, name);
    members_.append(":").append(json);
    return *this;
  }

  JsonObject& String(std::string_view name, std::string_view text) {
    AppendJsonString(Raw(name, "").members_, text);
    return *this;
  }

  JsonObject& Int(std::string_view name, std::int64_t value) {
    return Raw(name, std::to_string(value));
  }

  JsonObject& Bool(std::string_view name, bool value) {
    return Raw(name, value ? "true" : "false");
  }

  bool empty() const { return members_.empty(); }
  std::string Text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

}  // namespace sheaf::client

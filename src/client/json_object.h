#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sheaf::client {

// The members of a JSON object, such as a request's body. Unlike a JsonWriter, it can be copied and
// passed on for others to add to.
class JsonObject {
 public:
  // Adds a member whose value is already JSON.
  JsonObject& Raw(std::string_view name, std::string_view json);
  JsonObject& String(std::string_view name, std::string_view text);
  JsonObject& Strings(std::string_view name, std::span<const std::string> texts);
  JsonObject& Int(std::string_view name, std::int64_t value);
  JsonObject& Bool(std::string_view name, bool value);

  bool empty() const { return members_.empty(); }
  std::string Text() const;

 private:
  // Returns the empty string that is to hold the new member's JSON.
  std::string& Add(std::string_view name) { return members_.emplace_back(name, "").second; }

  std::vector<std::pair<std::string, std::string>> members_;
};

}  // namespace sheaf::client

#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/json.h"

namespace sheaf::serve {

// The parameters in a JSON object. A null counts as absent, and one of the wrong type is
// kInvalidArgument, naming it.
class Members {
 public:
  // `what` names the object in an error.
  static Result<Members> Of(Json json, std::string_view what);

  // Refuses a repeated member, and any other than these, so that no misspelt guard is skipped.
  Status Only(std::initializer_list<std::string_view> known) const;

  Result<std::optional<std::string_view>> OptionalText(std::string_view name) const;
  // Empty if it is absent.
  Result<std::string_view> Text(std::string_view name) const;
  Result<std::string_view> RequiredText(std::string_view name) const;

  // A JSON number or a string of digits, from `lowest` to `highest`.
  Result<std::optional<std::int64_t>> Int(std::string_view name, std::int64_t lowest,
                                          std::int64_t highest = INT64_MAX) const;
  // A JSON boolean, or the same in quotes.
  Result<bool> Flag(std::string_view name, bool if_absent = false) const;

  Result<std::optional<Json>> Object(std::string_view name) const;
  // kTooLarge past `limit` elements.
  Result<std::optional<Json>> Array(std::string_view name, std::size_t limit) const;
  Result<Json> RequiredArray(std::string_view name, std::size_t limit) const;

  Json json() const { return json_; }

 private:
  explicit Members(Json json) : json_(json) {}

  Json json_;
};

}  // namespace sheaf::serve

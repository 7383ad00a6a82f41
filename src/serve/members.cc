#include "serve/members.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::serve {
namespace {

Failure WrongType(std::string_view name, std::string_view wanted, Json found) {
  return Invalid("{} must be {}, not {}", name, wanted, Quote(found.Text()));
}

Failure Missing(std::string_view name) { return Invalid("the member {} is required", name); }

}  // namespace

Result<Members> Members::Of(Json json, std::string_view what) {
  if (!json.is_object()) return WrongType(what, "a JSON object", json);
  return Members(json);
}

Status Members::Only(std::initializer_list<std::string_view> known) const {
  std::uint64_t seen = 0;
  return json_.ForEachMember([&](std::string_view name, Json) -> Status {
    const auto* const found = std::ranges::find(known, name);
    if (found == known.end()) {
      std::string names;
      for (const std::string_view each : known)
        names.append(names.empty() ? "" : ", ").append(each);
      return Invalid("{} is not a member here, where the members are: {}", Quote(name),
                     names.empty() ? "none" : names);
    }
    const std::uint64_t bit = std::uint64_t{1} << (found - known.begin());
    if (seen & bit) return Invalid("the member {} appears twice; give it once", name);
    seen |= bit;
    return {};
  });
}

Result<std::optional<std::string_view>> Members::OptionalText(std::string_view name) const {
  const std::optional<Json> member = json_.Find(name);
  if (!member) return std::nullopt;
  if (const auto text = member->AsString()) return text;
  return WrongType(name, "a string", *member);
}

Result<std::string_view> Members::Text(std::string_view name) const {
  SHEAF_ASSIGN(const auto text, OptionalText(name));
  return text.value_or("");
}

Result<std::string_view> Members::RequiredText(std::string_view name) const {
  SHEAF_ASSIGN(const auto text, OptionalText(name));
  if (!text) return Missing(name);
  return *text;
}

Result<std::optional<std::int64_t>> Members::Int(std::string_view name, std::int64_t lowest,
                                                 std::int64_t highest) const {
  const std::optional<Json> member = json_.Find(name);
  if (!member) return std::nullopt;
  const std::optional<std::string_view> text = member->AsString();
  const std::optional<std::int64_t> number = text ? ParseInt(*text) : member->AsInt();
  if (number && lowest <= *number && *number <= highest) return number;
  return WrongType(name,
                   highest == INT64_MAX ? fmt::format("an integer of at least {}", lowest)
                                        : fmt::format("an integer from {} to {}", lowest, highest),
                   *member);
}

Result<bool> Members::Flag(std::string_view name, bool if_absent) const {
  const std::optional<Json> member = json_.Find(name);
  if (!member) return if_absent;
  if (const auto flag = member->AsBool()) return *flag;
  const std::string_view text = member->AsString().value_or("");
  if (EqualsIgnoringCase(text, "true")) return true;
  if (EqualsIgnoringCase(text, "false")) return false;
  return WrongType(name, "true or false", *member);
}

Result<std::optional<Json>> Members::Object(std::string_view name) const {
  const std::optional<Json> member = json_.Find(name);
  if (member && !member->is_object()) return WrongType(name, "a JSON object", *member);
  return member;
}

Result<std::optional<Json>> Members::Array(std::string_view name, std::size_t limit) const {
  const std::optional<Json> member = json_.Find(name);
  if (member && !member->is_array()) return WrongType(name, "a JSON array", *member);
  if (member && member->size() > limit) {
    return Fail(Code::kTooLarge, "{} has {} entries and the limit is {}; split the request", name,
                member->size(), limit);
  }
  return member;
}

Result<Json> Members::RequiredArray(std::string_view name, std::size_t limit) const {
  SHEAF_ASSIGN(const auto array, Array(name, limit));
  if (!array) return Missing(name);
  return *array;
}

}  // namespace sheaf::serve

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/result.h"

namespace sheaf::fuzz {

using Seeds = std::vector<std::string>;

// Defining one at namespace scope adds it to sheaf_fuzz. Its first inputs are those that `generate`
// gives, and the lines of seeds/NAME.txt.
struct Target {
  Target(std::string_view name, void (*run)(std::string_view input), Seeds (*generate)() = nullptr);

  std::string_view name;
  void (*run)(std::string_view input);
  Seeds (*generate)();
};

// Ends the process unless the promise holds, so that libFuzzer keeps the input.
void Require(bool holds, std::string_view promise, std::string_view evidence = {});

template <typename T>
T Must(Result<T> result) {
  if (!result) Require(false, "this step succeeds", result.error().detail);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// Requires of a failure that it can be shown to a user.
void RequireExplained(const Error& error);

template <typename T>
bool Accepted(const Result<T>& result) {
  if (!result) RequireExplained(result.error());
  return result.has_value();
}

// Removes the input's first byte, and returns the choice that it stands for.
const auto& Choose(std::string_view& input, const auto& choices) {
  const std::size_t byte = input.empty() ? 0 : static_cast<unsigned char>(input.front());
  input.remove_prefix(!input.empty());
  return choices[byte % std::size(choices)];
}

}  // namespace sheaf::fuzz

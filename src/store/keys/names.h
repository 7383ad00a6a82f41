#pragma once

#include <optional>
#include <string>
#include <string_view>

// V3IO's rule for names: "<sharding key>" or "<sharding key>.<sorting key>", split at the first
// period. Nothing outside this folder spells that period.
namespace sheaf::store {

inline constexpr char kKeySeparator = '.';

struct NameParts {
  std::string_view sharding_key;
  std::optional<std::string_view> sorting_key;
};

// A caller that knows the key to hold periods of its own gives its least size.
inline NameParts SplitName(std::string_view name, std::size_t least_key_bytes = 0) {
  const std::size_t at = name.find(kKeySeparator, least_key_bytes);
  if (at == std::string_view::npos) return {name};
  return {name.substr(0, at), name.substr(at + 1)};
}

inline std::string JoinName(std::string_view sharding_key, std::string_view sorting_key) {
  return std::string(sharding_key).append(1, kKeySeparator).append(sorting_key);
}

// The first byte of a suffix. Those after kSorted are a group's private rows.
enum Kind : char { kBare = 1, kSorted, kContinuation, kIdempotency };

// A name's order key sorts as listings do, with the items of one sharding key side by side.
inline void AppendOrderKey(std::string& out, std::string_view name) {
  const NameParts parts = SplitName(name);
  out.append(parts.sharding_key).push_back(kKeySeparator);
  out.push_back(parts.sorting_key ? kSorted : kBare);
  if (parts.sorting_key) out.append(*parts.sorting_key);
}

inline std::string OrderKeyOf(std::string_view name) {
  std::string key;
  AppendOrderKey(key, name);
  return key;
}

// The name, within `order_key` or else in `buffer`. A private row's is its sharding key.
inline std::string_view NameOfOrderKey(std::string_view order_key, std::string& buffer) {
  const auto [sharding_key, suffix] = SplitName(order_key);
  if (!suffix || !suffix->starts_with(kSorted)) return sharding_key;
  return buffer.assign(sharding_key).append(1, kKeySeparator).append(suffix->substr(1));
}

// Whether it is one that AppendOrderKey makes.
inline bool IsOrderKey(std::string_view bytes) {
  const std::string_view suffix = SplitName(bytes).sorting_key.value_or("");
  return suffix.starts_with(kSorted) || (suffix.starts_with(kBare) && suffix.size() == 1);
}

}  // namespace sheaf::store

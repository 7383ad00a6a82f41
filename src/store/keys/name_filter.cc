#include "store/keys/name_filter.h"

#include <algorithm>

#include "store/keys/names.h"

namespace sheaf::store {
namespace {

engine::KeyRange OrderKeysStartingWith(std::string_view prefix) {
  return engine::KeyRange::Prefixed(SplitName(prefix).sorting_key ? OrderKeyOf(prefix)
                                                                  : std::string(prefix));
}

}  // namespace

void NameFilter::Restrict(std::string_view family, std::span<const std::string> names) {
  std::vector<engine::KeyRange> wanted;
  for (const std::string& name : names) {
    if (name.starts_with(family)) wanted.push_back({OrderKeyOf(name), OrderKeyOf(name) + '\0'});
  }
  std::ranges::sort(wanted, {}, &engine::KeyRange::begin);

  engine::KeyRange rest = OrderKeysStartingWith(family);
  for (const engine::KeyRange& range : wanted) {
    if (rest.begin < range.begin) unwanted_.push_back({rest.begin, range.begin});
    rest.begin = std::max(rest.begin, range.end);
  }
  if (!rest.empty()) unwanted_.push_back(std::move(rest));
  std::ranges::sort(unwanted_, {}, &engine::KeyRange::begin);
}

std::optional<std::string_view> NameFilter::SkipFrom(std::string_view order_key) const {
  const auto range = std::ranges::partition_point(
      unwanted_, [&](const engine::KeyRange& it) { return it.end <= order_key; });
  if (range == unwanted_.end() || order_key < range->begin) return std::nullopt;
  return range->end;
}

}  // namespace sheaf::store

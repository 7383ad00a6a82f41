#include "model/projection.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::uint32_t Bit(SystemAttribute attribute) { return 1u << static_cast<int>(attribute); }

}  // namespace

void Projection::Parse(std::string_view list, Use use, TypeSet types) {
  types_ = types;
  names_.clear();
  system_ = 0;
  all_user_ = all_hidden_ = false;
  if (Trim(list).empty()) list = "*";
  while (!list.empty()) {
    const std::string_view element = Trim(TakeUntil(list, ','));
    if (element == "*") {
      all_user_ = true;
      if (use == Use::kScan) system_ |= Bit(SystemAttribute::kName);
    } else if (element == "**") {
      all_user_ = all_hidden_ = true;
      system_ |= Bit(SystemAttribute::kShardingKey) - 1;
    } else if (const auto attribute = FindSystemAttribute(element)) {
      system_ |= Bit(*attribute);
    } else if (!element.empty()) {
      names_.push_back(element);
    }
  }
  std::ranges::sort(names_);
  names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
}

std::optional<std::vector<std::string_view>> Projection::Listed() const {
  if (all_user_ || all_hidden_) return std::nullopt;
  std::vector<std::string_view> names = names_;
  for (std::uint32_t rest = system_; rest != 0; rest &= rest - 1) {
    names.push_back(NameOf(static_cast<SystemAttribute>(std::countr_zero(rest))));
  }
  return names;
}

bool Projection::Names(std::string_view name) const {
  return std::ranges::binary_search(names_, name);
}

}  // namespace sheaf

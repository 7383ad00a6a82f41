#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/item.h"

namespace sheaf {

// The types of value that a reader knows.
enum class TypeSet : std::uint8_t {
  // A decimal is sent as N, a null is left out, and a document or floats are plain JSON in S.
  kV3io,
  kAll,
};

// The attributes that `AttributesToGet` asks for, and in which types. Refers to the text it was
// parsed from.
class Projection {
 public:
  // `*` includes `__name` in a scan, and not in a read by name.
  enum class Use { kLookup, kScan };

  // Takes a comma-separated list of names, `*` and `**`. An empty list means `*`.
  void Parse(std::string_view list, Use use, TypeSet types = TypeSet::kAll);

  TypeSet types() const { return types_; }

  // All that it asks for, or nullopt if that is not a list of names.
  std::optional<std::vector<std::string_view>> Listed() const;

  // Calls `visit(name, value)` once for each wanted attribute that the item has.
  template <typename Visitor>
  void ForEach(const ItemView& item, Visitor visit) const {
    for (std::uint32_t rest = system_; rest != 0; rest &= rest - 1) {
      const auto attribute = static_cast<SystemAttribute>(std::countr_zero(rest));
      if (const auto value = item.System(attribute)) visit(NameOf(attribute), *value);
    }
    if (!all_user_ && names_.size() <= item.attributes.size()) {
      std::size_t place = 0;
      for (const std::string_view name : names_) {
        if (const auto value = item.attributes.Find(name, place)) visit(name, *value);
        ++place;
      }
      return;
    }
    for (std::size_t i = 0; i < item.attributes.size(); ++i) {
      const auto [name, value] = item.attributes[i];
      if ((name.starts_with("__") ? all_hidden_ : all_user_) || Names(name)) visit(name, value);
    }
  }

 private:
  bool Names(std::string_view name) const;

  std::vector<std::string_view> names_;  // Sorted and distinct.
  std::uint32_t system_ = 0;             // A bit for each SystemAttribute.
  bool all_user_ = true;
  bool all_hidden_ = false;
  TypeSet types_ = TypeSet::kAll;
};

}  // namespace sheaf

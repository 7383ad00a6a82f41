#pragma once

#include <bitset>

#include "model/item.h"
#include "store/keys/key_rule.h"

namespace sheaf::store {

// Works out from a named table's rows how their names spell doubles and timestamps.
class SpellingEvidence {
 public:
  // Whether the spelling of this table's keys makes any difference.
  static bool Matters(const KeyRule& rule) {
    return !rule.is_declared() &&
           (DependsOnSpelling(rule.key.type) || DependsOnSpelling(rule.sorting_key.type));
  }

  void Observe(const KeyRule& rule, const ItemView& item);

  // One that gives all the names so far, which is `preferred` if that does; or else kMixed.
  Spelling Conclude(Spelling preferred) const;

 private:
  std::bitset<static_cast<std::size_t>(Spelling::kMixed)> ruled_out_;
};

}  // namespace sheaf::store

#include "store/keys/spelling_evidence.h"

#include "store/keys/key_codec.h"

namespace sheaf::store {
namespace {

constexpr Spelling kWritersSpellings[] = {Spelling::kFrames, Spelling::kPython,
                                          Spelling::kPythonUtc};

}  // namespace

void SpellingEvidence::Observe(const KeyRule& rule, const ItemView& item) {
  const std::optional<Value> key = item.attributes.Find(rule.key.name);
  const std::optional<Value> sorting_key = item.attributes.Find(rule.sorting_key.name);
  if (!key) return;
  decltype(ruled_out_) misses;
  for (const Spelling spelling : kWritersSpellings) {
    std::string key_text, sorting_text, name;
    AppendKeyText(key_text, *key, spelling);
    if (sorting_key) AppendKeyText(sorting_text, *sorting_key, spelling);
    AppendJoinedName(name, key_text, sorting_text, rule.buckets);
    misses[static_cast<std::size_t>(spelling)] = name != item.name;
  }
  // A name that no spelling gives says nothing.
  if (misses.count() < std::size(kWritersSpellings)) ruled_out_ |= misses;
}

Spelling SpellingEvidence::Conclude(Spelling preferred) const {
  const auto fits = [&](Spelling spelling) {
    return !ruled_out_[static_cast<std::size_t>(spelling)];
  };
  if (fits(preferred)) return preferred;
  for (const Spelling spelling : kWritersSpellings) {
    if (fits(spelling)) return spelling;
  }
  return Spelling::kMixed;
}

}  // namespace sheaf::store

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "import/reading.h"
#include "import/rows.h"

namespace sheaf::importing {

// Facts about a cell, beside its reading and its ambiguity, that bear on its column or its file.
enum class Trait : std::uint8_t {
  kLiteral,        // A JSON number, boolean or time.
  kNested,         // A JSON array or object.
  kNull,           // JSON's null, which has no kind.
  kMarkedDecimal,  // A number that the file marks as an exact decimal.
  kPastDouble,     // A number whose digits a double would change.
  kPastDecimal,    // A number that no decimal holds: NaN or 1e300.
  kStoredDate,     // A JSON string like 2024-01-31.
  kNullWord,       // A marker that is not empty.
  kQuotedMarker,   // Text in quotes that would be a marker without them.
  kNoList,         // A number with a decimal comma that is no pair of whole numbers: 1,05 or -0,5.
  kBareText,       // Text without quotes.
  kFraction,       // A double that no long equals.
  kRespelt,    // A number that prints another way, where it may be text: 1.10 in quotes or a key.
  kShortYear,  // 24.06.23
  kCount,
};

// Counts the cells of one column by their kind, clue, ambiguity and traits, with the first of each.
class ColumnStats {
 public:
  struct Example {
    std::int64_t line = 0;
    std::string text;
  };

  void Add(auto fact, std::int64_t line, std::string_view text) {
    if (counts_[Index(fact)]++ > 0) return;
    examples_[Index(fact)] = {line, std::string(text.substr(0, limits::kNameBytes))};
  }

  // The most digits after the point among the decimals.
  void AddScale(int scale) { scale_ = std::max(scale_, scale); }
  int scale() const { return scale_; }

  std::int64_t count(auto fact) const { return counts_[Index(fact)]; }
  bool has(auto fact) const { return count(fact) > 0; }
  const Example& first(auto fact) const { return examples_[Index(fact)]; }

  // Markers are not values.
  std::int64_t values() const {
    return std::accumulate(counts_.begin(), counts_.begin() + kFirstClue,
                           -count(Reading::Kind::kMarker));
  }

 private:
  static constexpr auto kFirstClue = static_cast<std::size_t>(Reading::Kind::kCount);
  static constexpr auto kFirstAmbiguity =
      kFirstClue + static_cast<std::size_t>(Reading::Clue::kCount);
  static constexpr auto kFirstTrait =
      kFirstAmbiguity + static_cast<std::size_t>(Cell::Ambiguity::kCount);
  static constexpr auto kFacts = kFirstTrait + static_cast<std::size_t>(Trait::kCount);

  static std::size_t Index(Reading::Kind kind) { return static_cast<std::size_t>(kind); }
  static std::size_t Index(Reading::Clue clue) {
    return kFirstClue + static_cast<std::size_t>(clue);
  }
  static std::size_t Index(Cell::Ambiguity ambiguity) {
    return kFirstAmbiguity + static_cast<std::size_t>(ambiguity);
  }
  static std::size_t Index(Trait trait) { return kFirstTrait + static_cast<std::size_t>(trait); }

  std::array<std::int64_t, kFacts> counts_{};
  std::array<Example, kFacts> examples_;
  int scale_ = 0;
};

}  // namespace sheaf::importing

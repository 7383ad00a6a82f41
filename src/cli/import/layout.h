#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/import/reading.h"
#include "cli/tables/stored_table.h"
#include "query/schema.h"

// Deciding what a file's columns are: from the flags, the table's schema and the cells, in that
// order of authority.
namespace sheaf::cli {

// A date is stored as a string like 2024-01-31. A column with no value at all is left out.
enum class ColumnType : std::uint8_t {
  kEmpty,
  kString,
  kLong,
  kDouble,
  kBoolean,
  kTimestamp,
  kDate
};
std::string_view NameOf(ColumnType type);
Result<ColumnType> ParseColumnType(std::string_view name);

// What the user asked for. Names are as typed.
struct Wishes {
  std::string key;
  std::string sorting_key;
  std::vector<std::string> partition_by;
  std::vector<std::pair<std::string, ColumnType>> types;
  std::vector<std::pair<std::string, std::string>> renames;
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  // The file's separator is a semicolon, as it is where 1.234 is more than a thousand.
  bool doubts_decimal_point = false;
};

// The kinds of cell that one column holds.
class Tally {
 public:
  struct Example {
    std::int64_t line = 0;
    std::string text;
  };

  void Add(const Reading& reading, std::int64_t line, std::string_view text) {
    if (kinds_[Index(reading.kind)]++ == 0) kind_examples_[Index(reading.kind)] = Of(line, text);
    if (reading.kind == Reading::Kind::kMarker && word_for_nothing_.line == 0 && !text.empty()) {
      word_for_nothing_ = Of(line, text);
    }
    if (reading.clue != Reading::Clue::kNone && clues_[Index(reading.clue)]++ == 0) {
      clue_examples_[Index(reading.clue)] = Of(line, text);
    }
  }

  std::int64_t count(Reading::Kind kind) const { return kinds_[Index(kind)]; }
  std::int64_t count(Reading::Clue clue) const { return clues_[Index(clue)]; }
  const Example& first(Reading::Kind kind) const { return kind_examples_[Index(kind)]; }
  const Example& first(Reading::Clue clue) const { return clue_examples_[Index(clue)]; }
  // The first marker that is not empty; its line is 0 if there is none.
  const Example& first_word_for_nothing() const { return word_for_nothing_; }
  // Markers are not values.
  std::int64_t values() const;

  std::int64_t nested = 0;

 private:
  static constexpr auto kKinds = static_cast<std::size_t>(Reading::Kind::kCount);
  static constexpr auto kClues = static_cast<std::size_t>(Reading::Clue::kCount);
  static std::size_t Index(auto choice) { return static_cast<std::size_t>(choice); }
  static Example Of(std::int64_t line, std::string_view text);

  std::array<std::int64_t, kKinds> kinds_{};
  std::array<std::int64_t, kClues> clues_{};
  std::array<Example, kKinds> kind_examples_;
  std::array<Example, kClues> clue_examples_;
  Example word_for_nothing_;
};

struct Column {
  enum class Source : std::uint8_t { kCells, kSchema, kFlag };

  std::string name;
  ColumnType type = ColumnType::kEmpty;
  Source type_source = Source::kCells;

  bool operator==(const Column&) const = default;
};

// Numbers are indexes into `columns`, which are in the file's order.
struct Layout {
  std::vector<Column> columns;
  Notation notation;
  std::size_t key = 0;
  std::optional<std::size_t> sorting_key;
  std::vector<std::size_t> partition_by;
  std::uint32_t buckets = 0;

  query::Schema ToSchema() const;
  std::vector<std::string> PartitionNames() const;
  bool operator==(const Layout&) const = default;
};

// The tallies may cover only the start of the file, and there is one for each name.
Result<Layout> DecideLayout(const std::vector<std::string>& names,
                            const std::vector<Tally>& tallies, const Wishes& wishes,
                            const StoredTable& table);

// Fails if the table has other keys, partitions or types.
Status CheckFitsTable(const Layout& layout, PathView table, const StoredTable& stored);

// These two need the whole file's names and tallies.
// Fails if --type or --rename names no column.
Status CheckWishedColumns(const std::vector<std::string>& names, const Wishes& wishes);
// Fails if a number or a date can be read in two ways, and nothing says which.
Status CheckNotationIsSure(const Layout& layout, const std::vector<Tally>& tallies,
                           const Wishes& wishes);

}  // namespace sheaf::cli

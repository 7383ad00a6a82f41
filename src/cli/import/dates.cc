#include <chrono>
#include <utility>

#include "base/text.h"
#include "cli/import/reading.h"

// A file's dates come in many spellings, and to try a library's strptime with each in turn would
// take longer than the rest of an import.
namespace sheaf::cli {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;

constexpr std::size_t kShortestDate = sizeof("1/2/24") - 1;

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  struct Number {
    int value = 0;
    int digits = 0;
  };

  Number TakeNumber(int most_digits) {
    Number number;
    for (; number.digits < most_digits && Peek() >= '0' && Peek() <= '9'; ++number.digits) {
      number.value = number.value * 10 + (Peek() - '0');
      rest_.remove_prefix(1);
    }
    return number;
  }

  // Returns the character that it took, or 0.
  char TakeOneOf(std::string_view characters) {
    for (const char c : characters) {
      if (Peek() != c) continue;
      rest_.remove_prefix(1);
      return c;
    }
    return 0;
  }

  // `word` is in lower case.
  bool TakeWord(std::string_view word) {
    if ((Peek() | 0x20) != word[0] || !EqualsIgnoringCase(rest_.substr(0, word.size()), word)) {
      return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  // From 1, or 0 if no month is named here.
  int TakeMonthName() {
    constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                            "may",       "june",     "july",     "august",
                                            "september", "october",  "november", "december"};
    if (Peek() < 'A') return 0;
    for (int i = 0; i < 12; ++i) {
      if (TakeWord(kMonths[i])) return i + 1;
      if ((i == 8 && TakeWord("sept")) || TakeWord(kMonths[i].substr(0, 3))) {
        TakeOneOf(".");
        return i + 1;
      }
    }
    return 0;
  }

  bool empty() const { return rest_.empty(); }

 private:
  char Peek() const { return rest_.empty() ? '\0' : rest_[0]; }

  std::string_view rest_;
};

struct Date {
  int year = 0;
  int month = 0;
  int day = 0;
  Clue clue = Clue::kNone;
};

std::optional<int> TakeYear(Scanner& text, bool may_be_short) {
  const auto [year, digits] = text.TakeNumber(4);
  if (digits == 4) return year;
  if (digits == 2 && may_be_short) return year + (year < 69 ? 2000 : 1900);  // As POSIX has it.
  return std::nullopt;
}

std::optional<Date> TakeDate(Scanner& text, DateOrder order) {
  if (const int month = text.TakeMonthName()) {  // Jan 31, 2024
    const int day = text.TakeOneOf(" -") ? text.TakeNumber(2).value : 0;
    text.TakeOneOf(",");
    const std::optional<int> year = text.TakeOneOf(" -") ? TakeYear(text, false) : std::nullopt;
    return year ? std::optional(Date{*year, month, day}) : std::nullopt;
  }
  const auto [first, first_digits] = text.TakeNumber(4);
  const char mark = first_digits == 0 || first_digits == 3 ? 0 : text.TakeOneOf("-/. ");
  if (mark == 0) return std::nullopt;
  const int named_month = text.TakeMonthName();
  const int second = named_month != 0 || mark == ' ' ? named_month : text.TakeNumber(2).value;
  if (second == 0 || !text.TakeOneOf({&mark, 1})) return std::nullopt;
  if (first_digits == 4) return Date{first, second, text.TakeNumber(2).value};  // 2024-01-31

  // 1.2.24 and 1-2-24 are as often versions and codes.
  const std::optional<int> year = TakeYear(text, named_month != 0 || mark == '/');
  if (!year) return std::nullopt;
  if (named_month != 0 || mark == '.' || first == second) return Date{*year, second, first};
  if (first > 12) return Date{*year, second, first, Clue::kDayFirst};
  if (second > 12) return Date{*year, first, second, Clue::kMonthFirst};
  return order == DateOrder::kDayFirst ? Date{*year, second, first, Clue::kUnsureOrder}
                                       : Date{*year, first, second, Clue::kUnsureOrder};
}

std::optional<int> TakeSixtieths(Scanner& text) {
  const auto [value, digits] = text.TakeNumber(2);
  return digits == 2 && value < 60 ? std::optional(value) : std::nullopt;
}

// In seconds east of Greenwich.
std::optional<int> TakeZone(Scanner& text) {
  if (text.TakeWord("z")) return 0;
  if (text.TakeWord("utc") || text.TakeWord("gmt")) return 0;
  const char sign = text.TakeOneOf("+-");
  if (sign == 0) return 0;
  const auto [hours, digits] = text.TakeNumber(2);
  text.TakeOneOf(":");
  const std::optional<int> minutes = text.empty() ? 0 : TakeSixtieths(text);
  if (digits != 2 || hours > 23 || !minutes) return std::nullopt;
  text.TakeWord(" utc");  // As Go prints it.
  return (sign == '-' ? -60 : 60) * (hours * 60 + *minutes);
}

// Since midnight UTC.
std::optional<Timestamp> TakeTime(Scanner& text) {
  auto [hours, digits] = text.TakeNumber(2);
  const std::optional<int> minutes = text.TakeOneOf(":") ? TakeSixtieths(text) : std::nullopt;
  std::optional<int> seconds = 0;
  Scanner::Number fraction;
  if (text.TakeOneOf(":")) {
    seconds = TakeSixtieths(text);
    if (text.TakeOneOf(".,")) fraction = text.TakeNumber(9);
    for (; fraction.digits < 9; ++fraction.digits) fraction.value *= 10;
  }
  text.TakeOneOf(" ");
  if (const bool is_morning = text.TakeWord("am"); is_morning || text.TakeWord("pm")) {
    if (hours > 12) return std::nullopt;
    hours = hours % 12 + (is_morning ? 0 : 12);
    text.TakeOneOf(" ");
  }
  const std::optional<int> zone = TakeZone(text);
  if (digits == 0 || hours > 23 || !minutes || !seconds || !zone) return std::nullopt;
  return Timestamp{(hours * 60 + *minutes) * 60 + *seconds - *zone, fraction.value};
}

}  // namespace

Reading ReadDate(std::string_view text, DateOrder order) {
  namespace chrono = std::chrono;
  if (text.size() < kShortestDate) return {};
  Scanner scanner(text);
  const std::optional<Date> date = TakeDate(scanner, order);
  if (!date) return {};
  const chrono::year_month_day day = chrono::year(date->year) / date->month / date->day;
  if (!day.ok()) return {};
  const std::int64_t midnight =
      chrono::sys_seconds(chrono::sys_days(day)).time_since_epoch().count();
  if (scanner.empty()) return {Kind::kDate, date->clue, Value::Time({midnight, 0})};

  scanner.TakeOneOf(",");
  const std::optional<Timestamp> time = scanner.TakeOneOf("Tt ") ? TakeTime(scanner) : std::nullopt;
  if (!time || !scanner.empty()) return {};
  return {Kind::kTime, date->clue, Value::Time({midnight + time->seconds, time->nanos})};
}

}  // namespace sheaf::cli

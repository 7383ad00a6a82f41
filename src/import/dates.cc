#include <chrono>
#include <utility>

#include "base/text.h"
#include "import/reading.h"
#include "model/plain_json.h"

// A file's dates come in many spellings, and to try a library's strptime with each in turn would
// take longer than the rest of an import.
namespace sheaf::importing {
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
  bool has_short_year = false;
};

std::optional<int> YearOf(Scanner::Number year) {
  if (year.digits == 4) return year.value;
  if (year.digits == 2) return year.value + (year.value < 69 ? 2000 : 1900);  // As POSIX has it.
  return std::nullopt;
}

// Of two numbers, one is the day and the other the month.
Date InOrder(int year, int first, int second, DateOrder order, Clue if_unsure) {
  if (first == second) return {year, second, first};
  if (first > 12) return {year, second, first, Clue::kDayFirst};
  if (second > 12) return {year, first, second, Clue::kMonthFirst};
  return order == DateOrder::kDayFirst ? Date{year, second, first, if_unsure}
                                       : Date{year, first, second, if_unsure};
}

std::optional<Date> TakeDate(Scanner& text, const Notation& notation) {
  if (const int month = text.TakeMonthName()) {  // Jan 31, 2024
    const int day = text.TakeOneOf(" -") ? text.TakeNumber(2).value : 0;
    text.TakeOneOf(",");
    const Scanner::Number year = text.TakeOneOf(" -") ? text.TakeNumber(4) : Scanner::Number();
    return year.digits == 4 ? std::optional(Date{year.value, month, day}) : std::nullopt;
  }
  const Scanner::Number first = text.TakeNumber(4);
  const char mark = first.digits == 0 || first.digits == 3 ? 0 : text.TakeOneOf("-/. ");
  if (mark == 0) return std::nullopt;
  const int named_month = text.TakeMonthName();
  const Scanner::Number second =
      named_month != 0 || mark == ' ' ? Scanner::Number{named_month} : text.TakeNumber(2);
  if (second.value == 0 || !text.TakeOneOf({&mark, 1})) return std::nullopt;
  if (first.digits == 4) {  // 2024-01-31
    return Date{first.value, second.value, text.TakeNumber(2).value};
  }

  const Scanner::Number third = text.TakeNumber(4);
  const std::optional<int> year = YearOf(third);
  if (!year) return std::nullopt;
  if (named_month != 0) return Date{*year, named_month, first.value};
  Date date = InOrder(*year, first.value, second.value, notation.date_order,
                      mark == '.' ? Clue::kUnsureDotted : Clue::kUnsureOrder);
  date.has_short_year = third.digits == 2 && mark != '/';
  // 1.2.24 and 1-2-24 are more often versions and codes.
  const bool is_padded = first.digits == 2 && second.digits == 2;
  if (date.has_short_year && !is_padded && !notation.expects_dates) return std::nullopt;
  return date;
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
  // PostgreSQL gives the seconds of a zone's local mean time.
  const std::optional<int> seconds = text.TakeOneOf(":") ? TakeSixtieths(text) : 0;
  if (digits != 2 || hours > 23 || !minutes || !seconds) return std::nullopt;
  text.TakeWord(" utc");  // As Go prints it.
  return (sign == '-' ? -1 : 1) * ((hours * 60 + *minutes) * 60 + *seconds);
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

// An export writes a year before 0 or after 9999 with a sign or more digits.
Reading ReadDistantTime(std::string_view text) {
  if (!text.ends_with('Z') || text[0] > '9') return {};
  const Result<Value> time = ParsePlainTime(text);
  return time ? Reading{.kind = Kind::kTime, .value = *time} : Reading();
}

}  // namespace

Reading ReadDate(std::string_view text, const Notation& notation) {
  namespace chrono = std::chrono;
  if (text.size() < kShortestDate) return {};
  Scanner scanner(text);
  const std::optional<Date> date = TakeDate(scanner, notation);
  if (!date) return ReadDistantTime(text);
  const chrono::year_month_day day = chrono::year(date->year) / date->month / date->day;
  if (!day.ok()) return {};
  const std::int64_t midnight =
      chrono::sys_seconds(chrono::sys_days(day)).time_since_epoch().count();
  Reading reading{.kind = Kind::kDate,
                  .clue = date->clue,
                  .has_short_year = date->has_short_year,
                  .value = Value::Time({midnight, 0})};
  if (scanner.empty()) return reading;

  scanner.TakeOneOf(",");
  const std::optional<Timestamp> time = scanner.TakeOneOf("Tt ") ? TakeTime(scanner) : std::nullopt;
  if (!time || !scanner.empty()) return {};
  reading.kind = Kind::kTime;
  reading.value = Value::Time({midnight + time->seconds, time->nanos});
  return reading;
}

}  // namespace sheaf::importing

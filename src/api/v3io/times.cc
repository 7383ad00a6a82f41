#include "api/v3io/times.h"

#include <chrono>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "store/keys/key_values.h"

namespace sheaf::v3io {
namespace {

using namespace std::string_view_literals;
namespace chrono = std::chrono;

constexpr Nanos kNanosPerDay = 86'400 * kNanosPerSecond;

struct Civil {
  explicit Civil(Nanos time)
      : day(chrono::floor<chrono::days>(chrono::nanoseconds(time))),
        date(day),
        clock(chrono::nanoseconds((time % kNanosPerDay + kNanosPerDay) % kNanosPerDay)) {}

  chrono::sys_days day;
  chrono::year_month_day date;
  chrono::hh_mm_ss<chrono::nanoseconds> clock;
};

// Every item's reply has a date, and strftime would be a tenth of its cost.
void Fill(char* field, std::size_t width, std::uint32_t value) {
  for (; width > 0; value /= 10) field[--width] = static_cast<char>('0' + value % 10);
}

void FillClock(char* field, const Civil& civil) {
  Fill(field, 2, civil.clock.hours().count());
  Fill(field + 3, 2, civil.clock.minutes().count());
  Fill(field + 6, 2, civil.clock.seconds().count());
}

// Nullopt unless it is a JSON number, or the text of one.
std::optional<double> SecondsIn(Json json) {
  if (const auto whole = json.AsInt()) return static_cast<double>(*whole);
  const std::optional<std::string_view> text = json.AsString();
  if (!text) return json.AsDouble();
  const std::optional<Value> number = store::AsKeyType(Value::String(*text), FieldType::kDouble);
  return number ? std::optional(number->as_double()) : std::nullopt;
}

std::optional<double> UnixSecondsIn(Json json) {
  if (const std::optional<double> seconds = SecondsIn(json)) return seconds;
  const std::optional<Value> time =
      store::AsKeyType(Value::String(json.AsString().value_or("")), FieldType::kTimestamp);
  if (!time) return std::nullopt;
  const Timestamp moment = time->as_time();
  return static_cast<double>(moment.seconds) + moment.nanos / 1e9;
}

}  // namespace

void AddVersionHeaders(http::Response& response, Nanos mtime) {
  std::string& out = response.headers;
  AppendInt(out.append("X-v3io-transaction-verifier: __mtime_secs=="sv), mtime / kNanosPerSecond);
  AppendInt(out.append(" and __mtime_nsecs=="sv), mtime % kNanosPerSecond);

  const Civil civil(mtime);
  char text[] = "Www, dd Mmm yyyy hh:mm:ss GMT\r\n";
  "SunMonTueWedThuFriSat"sv.copy(text, 3, 3 * chrono::weekday(civil.day).c_encoding());
  Fill(text + 5, 2, static_cast<unsigned>(civil.date.day()));
  "JanFebMarAprMayJunJulAugSepOctNovDec"sv.copy(
      text + 8, 3, 3 * (static_cast<unsigned>(civil.date.month()) - 1));
  Fill(text + 12, 4, static_cast<int>(civil.date.year()));
  FillClock(text + 17, civil);
  out.append("\r\nLast-Modified: "sv).append(text, sizeof text - 1);
}

void AppendIsoTime(std::string& out, Nanos time, int fraction_digits) {
  const Civil civil(time);
  char text[] = "yyyy-mm-ddThh:mm:ss.nnnnnnnnn";
  Fill(text, 4, static_cast<int>(civil.date.year()));
  Fill(text + 5, 2, static_cast<unsigned>(civil.date.month()));
  Fill(text + 8, 2, static_cast<unsigned>(civil.date.day()));
  FillClock(text + 11, civil);
  Fill(text + 20, 9, civil.clock.subseconds().count());
  out.append(text, 20 + fraction_digits);
}

std::optional<Nanos> MomentIn(Json json) {
  const double seconds = UnixSecondsIn(json).value_or(NAN);
  if (!(std::abs(seconds) < limits::kFurthestSecond)) return std::nullopt;
  // A change's Time has microseconds, and a double just holds those.
  return std::llround(seconds * 1e6) * 1000;
}

Result<std::chrono::nanoseconds> WaitIn(const serve::Members& members,
                                        std::chrono::nanoseconds if_absent) {
  const std::optional<Json> json = members.json().Find("Wait");
  if (!json) return if_absent;
  const double seconds = SecondsIn(*json).value_or(NAN);
  if (seconds >= 0 && seconds <= limits::kLongestWait.count()) {
    return std::chrono::nanoseconds(std::llround(seconds * kNanosPerSecond));
  }
  return Invalid("Wait is {}; give seconds from 0 to {}", Quote(json->Text()),
                 limits::kLongestWait.count());
}

}  // namespace sheaf::v3io

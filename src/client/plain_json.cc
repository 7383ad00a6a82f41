#include "client/plain_json.h"

#include <absl/time/time.h>

#include <cmath>

#include "base/json_writer.h"
#include "base/text.h"
#include "client/exact_numbers.h"
#include "expr/core/arrays.h"

namespace sheaf::client {
namespace {

constexpr const char* kTimeFormat = "%E4Y-%m-%dT%H:%M:%E*SZ";

std::string TimeText(Timestamp time) {
  return absl::FormatTime(kTimeFormat,
                          absl::FromUnixSeconds(time.seconds) + absl::Nanoseconds(time.nanos),
                          absl::UTCTimeZone());
}

Result<Value> ParseMarked(Json object, BlobStore& blobs) {
  const auto text_of = [&](std::string_view mark) -> std::optional<std::string_view> {
    const std::optional<Json> member = object.Find(mark);
    return member && object.size() == 1 ? member->AsString() : std::nullopt;
  };
  if (const auto text = text_of("$time")) return ParsePlainTime(*text);
  if (const auto text = text_of("$blob")) {
    std::optional<std::string> bytes = DecodeBase64(*text);
    if (!bytes) return Invalid("{} is not padded base64 without line breaks", Quote(*text));
    return Value::Blob(blobs.emplace_front(*std::move(bytes)));
  }
  if (const auto text = text_of("$double")) {
    SHEAF_ASSIGN(const Value number, ParseNumber(*text));
    const double nearest = number.type() == Value::Type::kInt ? static_cast<double>(number.as_int())
                                                              : number.as_double();
    if (!KeepsDigits(*text, nearest)) return WouldBeRounded(*text, nearest);
    return Value::Double(nearest);
  }
  return Invalid(
      R"({} cannot be stored, as values do not nest; flatten it or make it a string. )"
      R"(The only objects are {{"$time": ...}}, {{"$blob": ...}} and {{"$double": ...}})",
      Quote(object.Text()));
}

// One double among the elements makes it an array of doubles.
Result<Value> ParseArray(Json json, BlobStore& blobs) {
  std::vector<Value> numbers;
  bool of_doubles = false;
  SHEAF_TRY(json.ForEachElement([&](Json element) -> Status {
    if (!element.is_null() && !element.is_array()) {
      SHEAF_ASSIGN(const Value value, ParsePlainValue(element, blobs));
      of_doubles |= value.type() == Value::Type::kDouble;
      if (value.type() == Value::Type::kInt || value.type() == Value::Type::kDouble) {
        numbers.push_back(value);
        return {};
      }
    }
    return Invalid("an array holds only numbers, not {}; store other lists as strings",
                   Quote(element.Text()));
  }));
  for (const Value& number : numbers) {
    if (of_doubles && number.type() == Value::Type::kInt && !DoubleKeeps(number.as_int())) {
      return Within(
          "an array with one double holds only doubles",
          WouldBeRounded(std::to_string(number.as_int()), static_cast<double>(number.as_int()))
              .value());
    }
  }
  expr::Workspace workspace(expr::Workspace::Faults::kDescribed);
  expr::Operand array;
  // InitArray makes no empty array, so it makes a spare element that the slice leaves behind.
  bool made = expr::InitArray(workspace, std::ssize(numbers) + 1, of_doubles, Value(), array);
  for (std::size_t i = 0; made && i < numbers.size(); ++i) {
    made = expr::FillRange(workspace, array, {i, 1}, numbers[i]);
  }
  expr::Operand slice;
  if (!made ||
      !expr::CopySlice(workspace, *expr::ArrayView::Of(array.value), {0, numbers.size()}, slice)) {
    return Invalid("an array of {} numbers does not fit in an item; split it", numbers.size());
  }
  return Value::Blob(blobs.emplace_front(slice.value.bytes()));
}

// Nullopt for a blob that is no array, and for an empty array of doubles: [] reads back as ints.
std::optional<expr::ArrayView> PrintableArray(const Value& blob) {
  const std::optional<expr::ArrayView> array = expr::ArrayView::Of(blob);
  if (array && array->size() == 0 && array->holds_doubles()) return std::nullopt;
  return array;
}

void WriteMarked(JsonWriter& json, std::string_view mark, std::string_view text) {
  json.BeginObject().Member(mark, text).EndObject();
}

void WritePlainValue(JsonWriter& json, const Value& value) {
  std::string text;
  switch (value.type()) {
    case Value::Type::kInt: json.Value(value.as_int()); break;
    // This spells escapes as the server's items do: \u001b, where the writer has \u001B.
    case Value::Type::kString: AppendJsonString(json.BeginRaw(), value.bytes()); break;
    case Value::Type::kBool: json.Value(value.as_bool()); break;
    case Value::Type::kTimestamp: WriteMarked(json, "$time", TimeText(value.as_time())); break;
    case Value::Type::kDouble:
      if (std::isfinite(value.as_double())) {
        AppendDouble(json.BeginRaw(), value.as_double());
      } else {
        AppendDouble(text, value.as_double());
        WriteMarked(json, "$double", text);
      }
      break;
    case Value::Type::kBlob:
      if (const std::optional<expr::ArrayView> array = PrintableArray(value)) {
        json.BeginArray();
        for (std::size_t i = 0; i < array->size(); ++i) WritePlainValue(json, (*array)[i]);
        json.EndArray();
      } else {
        AppendBase64(text, value.bytes());
        WriteMarked(json, "$blob", text);
      }
      break;
  }
}

}  // namespace

Result<Value> ParsePlainTime(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, std::string(text), &time, nullptr) ||
      time == absl::InfiniteFuture() || time == absl::InfinitePast()) {
    return Invalid("{} is not a time like 2025-01-02T03:04:05Z or 2025-01-02T04:04:05.25+01:00",
                   Quote(text));
  }
  // Abseil would truncate digits below a nanosecond, and move a leap second to the next minute.
  std::string_view fraction = text;
  TakeUntil(fraction, '.');
  fraction = fraction.substr(0, fraction.find_first_not_of("0123456789"));
  if (fraction.find_first_not_of('0', 9) != std::string_view::npos ||
      text.find(":60") != std::string_view::npos) {
    return Invalid("{} is finer than a nanosecond, or in a leap second; store it as a string",
                   Quote(text));
  }
  const timespec parts = absl::ToTimespec(time);
  return Value::Time({parts.tv_sec, static_cast<std::int32_t>(parts.tv_nsec)});
}

Result<Value> ParsePlainValue(Json json, BlobStore& blobs) {
  if (const auto text = json.AsString()) return Value::String(*text);
  if (const auto flag = json.AsBool()) return Value::Bool(*flag);
  if (const auto integer = json.AsInt()) return Value::Int(*integer);
  if (const auto number = json.AsDouble()) return Value::Double(*number);
  if (json.is_array()) return ParseArray(json, blobs);
  if (json.is_object()) return ParseMarked(json, blobs);
  if (json.is_null()) return Invalid("there is no null value; leave the attribute out");
  return ParseNumber(json.Text());  // Past 64 signed bits, as its error will say.
}

Result<std::string> TypedObjectFromPlain(Json object) {
  if (!object.is_object()) {
    return Invalid(R"({} is not a JSON object like {{"km": 12}})", Quote(object.Text()));
  }
  std::string typed;
  JsonWriter json(typed);
  json.BeginObject();
  SHEAF_TRY(object.ForEachMember([&](std::string_view name, Json member) -> Status {
    BlobStore blobs;
    const Result<Value> value = ParsePlainValue(member, blobs);
    if (!value) return Within(Quote(name), value.error());
    AppendTypedValue(json.Key(name).BeginRaw(), *value);
    return {};
  }));
  json.EndObject();
  return typed;
}

Result<std::vector<Attribute>> ParseTypedItem(Json item, BlobStore& blobs) {
  std::vector<Attribute> attributes;
  attributes.reserve(item.size());
  SHEAF_TRY(item.ForEachMember([&](std::string_view name, Json member) -> Status {
    SHEAF_ASSIGN(const Value value, ParseTypedValue(member, blobs));
    attributes.push_back({name, value});
    return {};
  }));
  return attributes;
}

void AppendPlainValue(std::string& out, const Value& value) {
  JsonWriter json(out);
  WritePlainValue(json, value);
}

void AppendPlainObject(std::string& out, std::span<const Attribute> attributes) {
  JsonWriter json(out);
  json.BeginObject();
  for (const Attribute& attribute : attributes)
    WritePlainValue(json.Key(attribute.name), attribute.value);
  json.EndObject();
}

void AppendDisplayText(std::string& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::kString: out.append(value.bytes()); break;
    case Value::Type::kDouble: AppendDouble(out, value.as_double()); break;
    case Value::Type::kTimestamp: out.append(TimeText(value.as_time())); break;
    case Value::Type::kBlob:
      if (const std::optional<expr::ArrayView> array = PrintableArray(value)) {
        out.push_back('[');
        for (std::size_t i = 0; i < array->size(); ++i) {
          AppendDisplayText(out.append(i == 0 ? "" : ","), (*array)[i]);
        }
        out.push_back(']');
      } else {
        out.append(fmt::format("<{}-byte blob>", value.bytes().size()));
      }
      break;
    default: AppendPlainValue(out, value);
  }
}

}  // namespace sheaf::client

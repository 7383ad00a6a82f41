#include "model/value_json.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace sheaf {
namespace {

using namespace std::string_view_literals;

Result<Value> ParseTagged(std::string_view tag, Json json, BlobStore& blobs) {
  const std::optional<std::string_view> text = json.AsString();
  if (tag == "N") {
    if (text) return ParseNumber(*text);
    if (const auto integer = json.AsInt()) return Value::Int(*integer);
    if (const auto number = json.AsDouble()) return Value::Double(*number);
    return Invalid("an N value is a 64-bit integer or a double, not {}", Quote(json.Text()));
  }
  if (tag == "BOOL") {
    if (const auto flag = json.AsBool()) return Value::Bool(*flag);
    return Invalid("a BOOL value is true or false without quotes, not {}", Quote(json.Text()));
  }
  if (tag != "S" && tag != "B" && tag != "TS") {
    return Invalid("{} is not a type; use S, N, BOOL, B or TS", Quote(tag));
  }
  if (!text) return Invalid("a {} value is a JSON string, not {}", tag, Quote(json.Text()));
  if (tag == "S") return Value::String(*text);
  if (tag == "TS") {
    SHEAF_ASSIGN(const Timestamp time, ParseTimestamp(*text));
    return Value::Time(time);
  }
  std::optional<std::string> bytes = DecodeBase64(*text);
  if (!bytes) return Invalid("{} is not padded base64 without line breaks", Quote(*text));
  return Value::Blob(blobs.emplace_front(*std::move(bytes)));
}

// Writes a JSON object of typed values. Most members are a few short pieces, which it gathers,
// since appending each to a string would cost several times as much.
class MemberWriter {
 public:
  explicit MemberWriter(std::string& out) : out_(out) {}

  void Add(std::string_view name, const Value& value) {
    const Value::Type type = value.type();
    const bool is_string = type == Value::Type::kString;
    const bool is_short = is_string
                              ? value.bytes().size() <= kLongestString && IsPlainJson(value.bytes())
                              : type == Value::Type::kInt || type == Value::Type::kDouble;
    if (next_ > bytes_ + kFullBytes) Flush();
    *next_++ = std::exchange(separator_, ',');
    char* next = is_short ? WritePlainName(name, next_) : nullptr;
    if (next == nullptr) {
      Flush();
      AppendJsonString(out_, name);
      return AppendTypedValue(out_ += ':', value);
    }
    next = Copy(is_string ? R"(":{"S":")"sv : R"(":{"N":")"sv, next);
    if (is_string) {
      next = Copy(value.bytes(), next);
    } else if (type == Value::Type::kInt) {
      next = std::to_chars(next, next + kNumberTextBytes, value.as_int()).ptr;
    } else {
      next = WriteDouble(next, value.as_double());
    }
    next_ = Copy(R"("})"sv, next);
  }

  void End() {
    next_ = Copy(separator_ == '{' ? "{}"sv : "}"sv, next_);
    Flush();
  }

 private:
  static constexpr std::size_t kLongestString = 256;
  static constexpr std::size_t kFullBytes = 2048;

  // With GCC 12, std::ranges::copy would move a byte at a time.
  static char* Copy(std::string_view text, char* to) { return to + text.copy(to, text.size()); }

  // Null if it needs an escape.
  static char* WritePlainName(std::string_view name, char* to) {
    *to++ = '"';
    for (const unsigned char byte : name) {
      if (NeedsJsonEscape(byte)) return nullptr;
      *to++ = static_cast<char>(byte);
    }
    return to;
  }

  void Flush() { out_.append(bytes_, std::exchange(next_, bytes_) - bytes_); }

  std::string& out_;
  char separator_ = '{';
  char* next_ = bytes_;
  // A stored name's size is one byte.
  char bytes_[kFullBytes + UINT8_MAX + kLongestString + kNumberTextBytes];
};

}  // namespace

Result<Value> ParseTypedValue(Json json, BlobStore& blobs) {
  Value value;
  std::size_t tags = 0;
  SHEAF_TRY(json.ForEachMember([&](std::string_view tag, Json member) -> Status {
    ++tags;
    SHEAF_ASSIGN(value, ParseTagged(tag, member, blobs));
    return {};
  }));
  if (tags == 1) return value;
  return Invalid(R"(a value has exactly one type, like {{"N": "12"}} or {{"S": "text"}}, not {})",
                 Quote(json.Text()));
}

[[gnu::noinline]] void AppendTypedValue(std::string& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::kBool:
      out.append(value.as_bool() ? R"({"BOOL":true})"sv : R"({"BOOL":false})"sv);
      return;
    case Value::Type::kString:
      AppendJsonString(out.append(R"({"S":)"sv), value.bytes());
      out.push_back('}');
      return;
    case Value::Type::kInt: AppendInt(out.append(R"({"N":")"sv), value.as_int()); break;
    case Value::Type::kDouble: AppendDouble(out.append(R"({"N":")"sv), value.as_double()); break;
    case Value::Type::kBlob: AppendBase64(out.append(R"({"B":")"sv), value.bytes()); break;
    case Value::Type::kTimestamp:
      AppendTimestamp(out.append(R"({"TS":")"sv), value.as_time());
      break;
  }
  out.push_back('"');
  out.push_back('}');
}

[[gnu::flatten]] void AppendTypedItem(std::string& out, const ItemView& item,
                                      const Projection& projection) {
  MemberWriter writer(out);
  projection.ForEach(item,
                     [&](std::string_view name, const Value& value) { writer.Add(name, value); });
  writer.End();
}

}  // namespace sheaf

#include "model/value_json.h"

#include <fmt/compile.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "model/document.h"
#include "model/plain_json.h"

namespace sheaf {
namespace {

using namespace std::string_view_literals;

// How each Value::Type begins.
constexpr std::string_view kOpenings[] = {
    R"({"N":)",   R"({"N":)", R"({"BOOL":)", R"({"S":)",  R"({"B":)",  R"({"TS":)", R"({"NULL":)",
    R"({"DEC":)", R"({"L":)", R"({"M":)",    R"({"SS":)", R"({"NS":)", R"({"BS":)", R"({"F32":)"};
static_assert(std::size(kOpenings) == static_cast<std::size_t>(Value::Type::kFloats) + 1);

std::string_view OpeningOf(Value::Type type) { return kOpenings[static_cast<std::size_t>(type)]; }
std::string_view TagIn(std::string_view opening) { return opening.substr(2, opening.size() - 4); }
std::string_view JsonTagOf(Value::Type type) { return TagIn(OpeningOf(type)); }

// `levels` is how many lists and maps may yet be nested. The result may refer to `bytes`.
Result<Value> ParseTyped(Json json, std::size_t levels, std::string& bytes);

Result<Value> ParseN(Json json) {
  if (const auto text = json.AsString()) return ParseNumber(*text);
  if (const auto integer = json.AsInt()) return Value::Int(*integer);
  if (const auto number = json.AsDouble()) return Value::Double(*number);
  return Invalid("an N value is a 64-bit integer or a double, not {}", Quote(json.Text()));
}

// For the types that are written as a JSON string, but N.
Result<Value> ParseQuoted(Value::Type type, Json json, std::string& bytes) {
  const std::optional<std::string_view> text = json.AsString();
  if (!text) {
    return Invalid("a {} value is a JSON string, not {}", JsonTagOf(type), Quote(json.Text()));
  }
  if (type == Value::Type::kString) return Value::String(*text);
  if (type == Value::Type::kTimestamp) {
    SHEAF_ASSIGN(const Timestamp time, ParseTimestamp(*text));
    return Value::Time(time);
  }
  if (type == Value::Type::kDecimal) {
    SHEAF_ASSIGN(const Decimal decimal, Decimal::Parse(*text));
    return Value::Dec(decimal);
  }
  SHEAF_ASSIGN(const Value blob, ParseBlob(*text, bytes));
  if (type == Value::Type::kBlob) return blob;
  if (bytes.size() % sizeof(float) == 0) return Value::Floats(bytes);
  return Invalid("an F32 value has 4 bytes for each float, and this has {}", bytes.size());
}

Result<Value> ParseSet(Value::Type type, Value::Type member_type, Json json, std::string& bytes) {
  const auto misspelt = [&] {
    return Invalid("{} holds a JSON array of strings, not {}", JsonTagOf(type), Quote(json.Text()));
  };
  if (!json.is_array()) return misspelt();
  DocumentBuilder set(type);
  SHEAF_TRY(json.ForEachElement([&](Json element) -> Status {
    if (!element.AsString()) return misspelt();
    SHEAF_ASSIGN(const Value member, ParseQuoted(member_type, element, bytes));
    set.Add(member);
    return {};
  }));
  return set.Finish(bytes);
}

Result<Value> ParseList(Json json, std::size_t levels, std::string& bytes) {
  if (!json.is_array()) {
    return Invalid("an L value is a JSON array of typed values, not {}", Quote(json.Text()));
  }
  if (levels == 0) return NestedTooDeep();
  DocumentBuilder list(Value::Type::kList);
  SHEAF_TRY(json.ForEachElement([&](Json typed) -> Status {
    SHEAF_ASSIGN(const Value element, ParseTyped(typed, levels - 1, bytes));
    list.Add(element);
    return {};
  }));
  return list.Finish(bytes);
}

Result<Value> ParseMap(Json json, std::size_t levels, std::string& bytes) {
  if (!json.is_object()) {
    return Invalid("an M value is a JSON object of typed values, not {}", Quote(json.Text()));
  }
  if (levels == 0) return NestedTooDeep();
  DocumentBuilder map(Value::Type::kMap);
  SHEAF_TRY(json.ForEachMember([&](std::string_view key, Json typed) -> Status {
    SHEAF_ASSIGN(const Value value, ParseTyped(typed, levels - 1, bytes));
    map.Add(key, value);
    return {};
  }));
  return map.Finish(bytes);
}

Result<Value> ParseTagged(std::string_view tag, Json json, std::size_t levels, std::string& bytes) {
  using enum Value::Type;
  if (tag == "N") return ParseN(json);
  if (const auto text = tag == "S" ? json.AsString() : std::nullopt) return Value::String(*text);
  const auto* const found = std::ranges::find(kOpenings, tag, TagIn);
  if (found == std::end(kOpenings)) {
    return Invalid("{} is not a type; use S, N, BOOL, B, TS, NULL, DEC, L, M, SS, NS, BS or F32",
                   Quote(tag));
  }
  const auto type = static_cast<Value::Type>(found - kOpenings);
  switch (type) {
    case kInt:
    case kDouble: return ParseN(json);
    case kBool:
      if (const auto flag = json.AsBool()) return Value::Bool(*flag);
      return Invalid("a BOOL value is true or false without quotes, not {}", Quote(json.Text()));
    case kNull:
      if (json.AsBool().value_or(false)) return Value::Null();
      return Invalid("a NULL value is true without quotes, not {}", Quote(json.Text()));
    case kList: return ParseList(json, levels, bytes);
    case kMap: return ParseMap(json, levels, bytes);
    case kStringSet: return ParseSet(type, kString, json, bytes);
    case kNumberSet: return ParseSet(type, kDecimal, json, bytes);
    case kBinarySet: return ParseSet(type, kBlob, json, bytes);
    case kString:
    case kBlob:
    case kTimestamp:
    case kDecimal:
    case kFloats: break;
  }
  return ParseQuoted(type, json, bytes);
}

Result<Value> ParseTyped(Json json, std::size_t levels, std::string& bytes) {
  Value value;
  std::size_t tags = 0;
  SHEAF_TRY(json.ForEachMember([&](std::string_view tag, Json member) -> Status {
    ++tags;
    SHEAF_ASSIGN(value, ParseTagged(tag, member, levels, bytes));
    return {};
  }));
  if (tags == 1) return value;
  return Invalid(R"(a value has exactly one type, like {{"N": "12"}} or {{"S": "text"}}, not {})",
                 Quote(json.Text()));
}

void AppendEntries(std::string& out, const Value& document);

// Appends what follows the tag.
inline void AppendUntagged(std::string& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::kNull: out.append("true"sv); return;
    case Value::Type::kBool: out.append(value.as_bool() ? "true"sv : "false"sv); return;
    case Value::Type::kString: return AppendJsonString(out, value.bytes());
    case Value::Type::kInt: AppendInt(out += '"', value.as_int()); break;
    case Value::Type::kDouble: AppendDouble(out += '"', value.as_double()); break;
    case Value::Type::kDecimal: (out += '"').append(value.as_decimal().ToText()); break;
    case Value::Type::kTimestamp: AppendTimestamp(out += '"', value.as_time()); break;
    case Value::Type::kBlob:
    case Value::Type::kFloats: AppendBase64(out += '"', value.bytes()); break;
    case Value::Type::kList:
    case Value::Type::kStringSet:
    case Value::Type::kNumberSet:
    case Value::Type::kBinarySet:
    case Value::Type::kMap: return AppendEntries(out, value);
  }
  out.push_back('"');
}

[[gnu::noinline]] void AppendEntries(std::string& out, const Value& document) {
  std::string_view separator;
  if (document.type() == Value::Type::kMap) {
    out.push_back('{');
    for (const auto [key, value] : MapView(document)) {
      AppendJsonString(out.append(std::exchange(separator, ","sv)), key);
      AppendTypedValue(out += ':', value);
    }
    out.push_back('}');
    return;
  }
  out.push_back('[');
  for (const Value element : ListView(document)) {
    out.append(std::exchange(separator, ","sv));
    if (document.is_set()) {
      AppendUntagged(out, element);
    } else {
      AppendTypedValue(out, element);
    }
  }
  out.push_back(']');
}

// For a decimal, a document or floats.
[[gnu::noinline]] void AppendForV3io(std::string& out, const Value& value) {
  std::string text;
  AppendPlainJson(text, value, Marks::kNone);
  AppendJsonString(out.append(value.is_number() ? R"({"N":)"sv : R"({"S":)"sv), text);
  out.push_back('}');
}

// Copies `text`, and returns whether a JSON string may hold it as it is. It moves whole words, the
// last of which overlaps the one before.
bool CopyPlainJson(std::string_view text, char* to) {
  using Bytes [[gnu::vector_size(16)]] = unsigned char;
  using Halves [[gnu::vector_size(16)]] = std::uint64_t;
  const auto move = [&]<typename Word>(std::size_t at, Word word) {
    StoreLittle(to + at, word = LoadLittle<Word>(text.data() + at));
    return word;
  };
  const std::size_t size = text.size();
  Bytes found{};
  if (size >= 16) {
    for (std::size_t at = 0; at + 16 < size; at += 16) found |= NeedsJsonEscape(move(at, Bytes()));
    found |= NeedsJsonEscape(move(size - 16, Bytes()));
  } else if (size >= 8) {
    const Halves both{move(0, std::uint64_t()), move(size - 8, std::uint64_t())};
    found |= NeedsJsonEscape(std::bit_cast<Bytes>(both));
  } else {
    for (std::size_t at = 0; at < size; ++at) {
      if (NeedsJsonEscape(move(at, std::uint8_t()))) return false;
    }
  }
  return std::bit_cast<__uint128_t>(found) == 0;
}

// For a member that needs escapes, or whose value is long or of a rarer type.
[[gnu::noinline]] void AppendMember(std::string& out, std::string_view name, Value value,
                                    TypeSet types) {
  AppendJsonString(out, name);
  out.push_back(':');
  if (value.type() > Value::Type::kNull && types == TypeSet::kV3io) {
    AppendForV3io(out, value);
  } else {
    AppendTypedValue(out, value);
  }
}

// Writes a JSON object of typed values. Most members are a few short pieces, which it gathers,
// since appending each to a string would cost several times as much.
class MemberWriter {
 public:
  static constexpr std::size_t kLongestString = 256;
  static constexpr std::size_t kFullBytes = 2048;
  // A stored name's size is one byte. This lies outside the writer, which can then stay in
  // registers.
  using Buffer = char[kFullBytes + UINT8_MAX + kLongestString + kNumberTextBytes];

  MemberWriter(std::string& out, TypeSet types, Buffer& buffer)
      : out_(out), types_(types), start_(buffer), next_(buffer) {}

  void Add(std::string_view name, const Value& value) {
    if (value.is_null() && types_ == TypeSet::kV3io) return;
    if (next_ > start_ + kFullBytes) Flush();
    *next_++ = std::exchange(separator_, ',');
    if (char* const end = WriteShort(name, value, next_)) [[likely]] {
      next_ = end;
    } else {
      Flush();
      AppendMember(out_, name, value, types_);
    }
  }

  void End() {
    if (separator_ == '{') *next_++ = '{';
    *next_++ = '}';
    Flush();
  }

 private:
  // With GCC 12, std::ranges::copy would move a byte at a time.
  static char* Copy(std::string_view text, char* to) { return to + text.copy(to, text.size()); }

  // Null for a member that is left to AppendMember.
  static char* WriteShort(std::string_view name, const Value& value, char* to) {
    *to++ = '"';
    if (!CopyPlainJson(name, to)) return nullptr;
    to += name.size();
    if (value.type() == Value::Type::kInt) {
      to = fmt::format_to(Copy(R"(":{"N":")"sv, to), FMT_COMPILE("{}"), value.as_int());
    } else if (value.type() == Value::Type::kDouble) {
      to = WriteDouble(Copy(R"(":{"N":")"sv, to), value.as_double());
    } else if (value.type() == Value::Type::kString && value.bytes().size() <= kLongestString) {
      to = Copy(R"(":{"S":")"sv, to);
      if (!CopyPlainJson(value.bytes(), to)) return nullptr;
      to += value.bytes().size();
    } else {
      return nullptr;
    }
    return Copy(R"("})"sv, to);
  }

  void Flush() { out_.append(start_, std::exchange(next_, start_) - start_); }

  std::string& out_;
  const TypeSet types_;
  char* const start_;
  char* next_;
  char separator_ = '{';
};

}  // namespace

Result<Value> ParseTypedValue(Json json, BlobStore& blobs) {
  std::string bytes;
  Result<Value> value = ParseTyped(json, limits::kDocumentLevels, bytes);
  if (!value || !value->has_bytes() || value->type() == Value::Type::kString) return value;
  return Value::OfBytes(value->type(), blobs.emplace_front(std::move(bytes)));
}

[[gnu::noinline, gnu::flatten]] void AppendTypedValue(std::string& out, const Value& value) {
  AppendUntagged(out.append(OpeningOf(value.type())), value);
  out.push_back('}');
}

[[gnu::flatten]] void AppendTypedItem(std::string& out, const ItemView& item,
                                      const Projection& projection) {
  MemberWriter::Buffer buffer;
  MemberWriter writer(out, projection.types(), buffer);
  projection.ForEach(item,
                     [&](std::string_view name, const Value& value) { writer.Add(name, value); });
  writer.End();
}

}  // namespace sheaf

#include <absl/time/time.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "model/array.h"
#include "model/document.h"
#include "model/numbers.h"
#include "model/plain_json.h"
#include "model/plain_json_marks.h"

namespace sheaf {
namespace {

// A JSON text as a flat list, in which an array or an object is followed by what it holds.
// RapidJSON's reader fills it, since simdjson does not keep a number's digits.
struct Tape : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Tape> {
  enum class Kind : std::uint8_t { kNull, kFalse, kTrue, kNumber, kString, kArray, kObject };
  struct Token {
    Kind kind;
    std::uint32_t size = 0;  // Of its text, or its number of elements or members.
    std::size_t text_at = 0;
  };

  bool Null() { return Add(Kind::kNull); }
  bool Bool(bool flag) { return Add(flag ? Kind::kTrue : Kind::kFalse); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Add(Kind::kNumber, {text, size});
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Add(Kind::kString, {text, size});
  }
  bool StartArray() { return Open(Kind::kArray); }
  bool StartObject() { return Open(Kind::kObject); }
  bool EndObject(rapidjson::SizeType size) { return EndArray(size); }
  bool EndArray(rapidjson::SizeType size) {
    tokens[open.back()].size = size;
    open.pop_back();
    return true;
  }

  bool Add(Kind kind, std::string_view text = {}) {
    tokens.push_back({kind, static_cast<std::uint32_t>(text.size()), texts.size()});
    texts.append(text);
    return true;
  }

  bool Open(Kind kind) {
    open.push_back(tokens.size());
    return Add(kind) && open.size() <= limits::kJsonNesting;
  }

  std::vector<Token> tokens;
  std::string texts;
  std::vector<std::size_t> open;
};

Status Tokenize(std::string_view text, Tape& tape) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return Invalid("the JSON is in UTF-16; save it as UTF-8");
  }
  // Windows editors start a file with a byte order mark.
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  rapidjson::MemoryStream stream(text.data(), text.size());
  // Python writes NaN and Infinity as they are.
  constexpr unsigned kFlags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, tape);
  if (tape.open.size() > limits::kJsonNesting) return NestedTooDeep();
  // The reader takes a zero byte for the end.
  if (!result.IsError() && stream.Tell() != text.size()) {
    result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
  }
  if (!result.IsError()) return {};
  return Invalid("malformed JSON at byte {}: {}", result.Offset(),
                 rapidjson::GetParseError_En(result.Code()));
}

Result<Value> ParseMarkedDouble(std::string_view text) {
  SHEAF_ASSIGN(const Value number, ParseNumber(text));
  const double nearest = NearestDouble(number);
  if (KeepsDigits(text, nearest)) return Value::Double(nearest);
  std::string rounded;
  AppendDouble(rounded, nearest);
  return Invalid("{} has more digits than a double keeps; make it a $decimal, or write {}",
                 Quote(text), rounded);
}

Result<Value> ParseMarkedText(std::string_view mark, std::string_view text, std::string& bytes) {
  if (mark == marks::kTime) return ParsePlainTime(text);
  if (mark == marks::kDouble) return ParseMarkedDouble(text);
  if (mark == marks::kBlob) return ParseBlob(text, bytes);
  SHEAF_ASSIGN(const Decimal decimal, Decimal::Parse(text));
  return Value::Dec(decimal);
}

Result<Value> SetOf(const ListView& members, std::string& bytes) {
  const std::optional<Value::Type> type =
      members.empty() ? Value::Type::kStringSet : SetTypeFor(members[0]);
  if (!type) return Invalid("a $set holds strings, numbers or blobs; use a list");
  DocumentBuilder set(*type);
  for (const Value member : members) set.Add(member);
  return set.Finish(bytes);
}

// Each method takes one value's tokens, and its result may refer to `bytes` or to the tape.
class PlainReader {
 public:
  PlainReader(const Tape& tape, Marks marks, std::size_t envelope)
      : tape_(tape), reads_marks_(marks != Marks::kNone), envelope_(envelope) {}

  Result<Value> Read(std::size_t depth, std::string& bytes) {
    const Tape::Token& token = tape_.tokens[next_++];
    switch (token.kind) {
      case Kind::kNull: return Value::Null();
      case Kind::kFalse:
      case Kind::kTrue: return Value::Bool(token.kind == Kind::kTrue);
      case Kind::kNumber: return ParseExactNumber(TextOf(token));
      case Kind::kString: return StringOf(token);
      case Kind::kArray:
        if (reads_marks_ && depth == envelope_) return ReadArrayOrList(token, depth, bytes);
        return ReadList(token, depth, bytes);
      case Kind::kObject: break;
    }
    if (reads_marks_ && depth >= envelope_ && token.size == 1 && IsAtMark()) {
      return ReadMarked(depth, bytes);
    }
    return ReadMap(token, depth, bytes);
  }

 private:
  using Kind = Tape::Kind;

  std::string_view TextOf(const Tape::Token& token) const {
    return {tape_.texts.data() + token.text_at, token.size};
  }

  Result<Value> StringOf(const Tape::Token& token) const {
    if (IsUtf8(TextOf(token))) return Value::String(TextOf(token));
    return Invalid("the string {} is not UTF-8 text; store it as a blob", Quote(TextOf(token)));
  }

  std::size_t LevelsAt(std::size_t depth) const {
    return limits::kDocumentLevels + (depth < envelope_ ? envelope_ - depth : 0);
  }

  Result<Value> ReadList(const Tape::Token& array, std::size_t depth, std::string& bytes) {
    DocumentBuilder list(Value::Type::kList);
    for (std::size_t i = 0; i < array.size; ++i) {
      SHEAF_ASSIGN(const Value element, Read(depth + 1, bytes));
      list.Add(element);
    }
    return list.Finish(bytes, LevelsAt(depth));
  }

  Result<Value> ReadArrayOrList(const Tape::Token& array, std::size_t depth, std::string& bytes) {
    SHEAF_ASSIGN(const Value list, ReadList(array, depth, bytes));
    const std::optional<ElementType> type = marks::ArrayTypeOf(ListView(list));
    if (!type) return list;
    std::string packed;
    ArrayBuilder numbers(*type, packed);
    for (const Value number : ListView(list)) {
      if (!numbers.Add(number)) return list;
    }
    return Value::Blob(bytes = numbers.Finish().bytes());
  }

  Result<Value> ReadMap(const Tape::Token& object, std::size_t depth, std::string& bytes) {
    DocumentBuilder map(Value::Type::kMap);
    for (std::size_t i = 0; i < object.size; ++i) {
      SHEAF_ASSIGN(const Value key, StringOf(tape_.tokens[next_++]));
      const Result<Value> value = Read(depth + 1, bytes);
      if (!value) {
        return depth < envelope_ ? Within(Quote(key.bytes()), value.error()) : Fail(value.error());
      }
      map.Add(key.bytes(), *value);
    }
    return map.Finish(bytes, LevelsAt(depth));
  }

  // Whether the next member has a mark's name, and the kind of JSON that this mark holds.
  bool IsAtMark() const {
    const std::string_view name = TextOf(tape_.tokens[next_]);
    const Kind kind = tape_.tokens[next_ + 1].kind;
    return (kind == Kind::kString && marks::HoldsText(name)) ||
           (kind == Kind::kArray && marks::HoldsArray(name)) ||
           (kind == Kind::kObject && name == marks::kMap);
  }

  Result<Value> ReadMarked(std::size_t depth, std::string& bytes) {
    const std::string_view mark = TextOf(tape_.tokens[next_++]);
    const Tape::Token& content = tape_.tokens[next_++];
    if (content.kind == Kind::kString) return ParseMarkedText(mark, TextOf(content), bytes);
    if (mark == marks::kMap) return ReadMap(content, depth, bytes);
    if (mark == marks::kFloats) return ReadFloats(content, depth, bytes);
    SHEAF_ASSIGN(const Value list, ReadList(content, depth, bytes));
    if (mark == marks::kList) return list;
    return SetOf(ListView(list), bytes);
  }

  Result<Value> ReadFloats(const Tape::Token& array, std::size_t depth, std::string& bytes) {
    ArrayBuilder floats(ElementType::kFloat, bytes);
    std::string scratch;
    for (std::size_t i = 0; i < array.size; ++i) {
      const Tape::Token& token = tape_.tokens[next_];
      SHEAF_ASSIGN(Value number, Read(depth + 1, scratch));
      if (token.kind == Kind::kNumber) {
        // By way of a double it would be rounded twice.
        const std::string_view text = TextOf(token);
        if (float nearest = 0;
            std::from_chars(text.begin(), text.end(), nearest).ec == std::errc()) {
          number = Value::Double(nearest);
        }
      }
      if (!floats.Add(number)) {
        return Invalid("element {} of $floats is not a number that a 32-bit float holds", i);
      }
    }
    return floats.Finish();
  }

  const Tape& tape_;
  const bool reads_marks_;
  const std::size_t envelope_;
  std::size_t next_ = 0;
};

}  // namespace

Result<Value> ParsePlainJson(std::string_view text, Marks marks, BlobStore& blobs,
                             std::size_t envelope) {
  Tape tape;
  SHEAF_TRY(Tokenize(text, tape));
  std::string bytes;
  SHEAF_ASSIGN(const Value value, PlainReader(tape, marks, envelope).Read(0, bytes));
  return Retain(value, blobs);
}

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

}  // namespace sheaf

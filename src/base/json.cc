#include "base/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/limits.h"

namespace sheaf {

namespace dom = simdjson::dom;

struct JsonAccess {
  static Json Wrap(dom::element element) {
    Json json;
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    return json;
  }
  static dom::element Unwrap(const Json& json) {
    return std::bit_cast<dom::element>(json.element_);
  }
};

namespace {

template <typename T>
std::optional<T> As(const Json& json) {
  T value;
  if (JsonAccess::Unwrap(json).get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Stops RapidJSON's reader at what is valid JSON, but past simdjson's limits.
struct LimitFinder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LimitFinder> {
  bool StartObject() { return ++depth <= limits::kJsonNesting; }
  bool StartArray() { return StartObject(); }
  bool EndObject(rapidjson::SizeType) { return depth-- > 0; }
  bool EndArray(rapidjson::SizeType size) { return EndObject(size); }
  bool RawNumber(const char* digits, rapidjson::SizeType size, bool) {
    return numbers.parse(digits, size).error() == simdjson::SUCCESS;
  }

  std::size_t depth = 0;
  dom::parser numbers;
};

// simdjson does not say where a document went wrong; RapidJSON's reader does.
Failure Malformed(const char* text, simdjson::error_code error) {
  if (const std::string_view start = std::string_view(text).substr(0, 2);
      start == "\xFF\xFE" || start == "\xFE\xFF") {
    return Invalid("the JSON is in UTF-16; save it as UTF-8");
  }
  rapidjson::StringStream stream(text);
  LimitFinder finder;
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag |
                              rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, finder);
  if (error == simdjson::DEPTH_ERROR || finder.depth > limits::kJsonNesting) {
    return Invalid("JSON is nested more than {} levels deep at byte {}", limits::kJsonNesting,
                   result.Offset());
  }
  if (!result.IsError()) return Invalid("malformed JSON: {}", simdjson::error_message(error));
  if (error == simdjson::NUMBER_ERROR || result.Code() == rapidjson::kParseErrorTermination) {
    return Invalid("JSON holds a malformed number, or one beyond 64 bits, at byte {}",
                   result.Offset());
  }
  return Invalid("malformed JSON at byte {}: {}", result.Offset(),
                 rapidjson::GetParseError_En(result.Code()));
}

}  // namespace

bool Json::is_null() const { return JsonAccess::Unwrap(*this).is_null(); }
bool Json::is_object() const { return JsonAccess::Unwrap(*this).is_object(); }
bool Json::is_array() const { return JsonAccess::Unwrap(*this).is_array(); }

std::optional<std::string_view> Json::AsString() const { return As<std::string_view>(*this); }
std::optional<bool> Json::AsBool() const { return As<bool>(*this); }
std::optional<std::int64_t> Json::AsInt() const { return As<std::int64_t>(*this); }

std::optional<double> Json::AsDouble() const {
  if (JsonAccess::Unwrap(*this).type() != dom::element_type::DOUBLE) return std::nullopt;
  return As<double>(*this);
}

std::size_t Json::size() const {
  if (const auto object = As<dom::object>(*this)) return object->size();
  if (const auto array = As<dom::array>(*this)) return array->size();
  return 0;
}

std::optional<Json> Json::Find(std::string_view name) const {
  dom::element member;
  if (JsonAccess::Unwrap(*this).at_key(name).get(member) != simdjson::SUCCESS || member.is_null()) {
    return std::nullopt;
  }
  return JsonAccess::Wrap(member);
}

Status Json::ForEachMember(absl::FunctionRef<Status(std::string_view, Json)> visit) const {
  if (const auto object = As<dom::object>(*this)) {
    for (const auto [name, value] : *object) SHEAF_TRY(visit(name, JsonAccess::Wrap(value)));
  }
  return {};
}

Status Json::ForEachElement(absl::FunctionRef<Status(Json)> visit) const {
  if (const auto array = As<dom::array>(*this)) {
    for (const dom::element value : *array) SHEAF_TRY(visit(JsonAccess::Wrap(value)));
  }
  return {};
}

std::string Json::Text() const { return simdjson::minify(JsonAccess::Unwrap(*this)); }

struct JsonParser::State {
  dom::parser parser;
};

JsonParser::JsonParser() = default;
JsonParser::~JsonParser() = default;

Result<Json> JsonParser::Parse(std::string& text) {
  if (!state_) {
    state_ = std::make_unique<State>();
    // simdjson counts the document itself as a level.
    if (state_->parser.allocate(0, limits::kJsonNesting + 1) != simdjson::SUCCESS) {
      return Fail(Code::kUnavailable, "out of memory for parsing JSON");
    }
  }
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  dom::element root;
  // Windows editors start a file with one.
  const std::size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const auto error =
      state_->parser.parse(text.data() + start, text.size() - start, /*realloc_if_needed=*/false)
          .get(root);
  if (error != simdjson::SUCCESS) return Malformed(text.c_str() + start, error);
  return JsonAccess::Wrap(root);
}

void JsonParser::Recycle() {
  if (state_ && state_->parser.capacity() > limits::kMiB) state_.reset();
}

bool IsPlainJson(std::string_view text) {
  using Bytes [[gnu::vector_size(16)]] = unsigned char;
  if (text.size() < sizeof(Bytes)) {
    return std::ranges::none_of(text, [](unsigned char byte) { return NeedsJsonEscape(byte); });
  }
  const auto check = [&](std::size_t at) { return NeedsJsonEscape(LoadLittle<Bytes>(&text[at])); };
  auto found = check(text.size() - sizeof(Bytes));
  for (std::size_t at = 0; at + sizeof(Bytes) < text.size(); at += sizeof(Bytes))
    found |= check(at);
  return std::bit_cast<__uint128_t>(found) == 0;
}

void AppendJsonString(std::string& out, std::string_view text) {
  out.push_back('"');
  std::size_t copied = 0;
  for (std::size_t i = IsPlainJson(text) ? text.size() : 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (!NeedsJsonEscape(byte)) continue;
    out.append(text, copied, i - copied);
    copied = i + 1;
    switch (byte) {
      case '"': out.append("\\\""); break;
      case '\\': out.append("\\\\"); break;
      case '\n': out.append("\\n"); break;
      default: out.append(fmt::format("\\u{:04x}", byte));
    }
  }
  out.append(text, copied);
  out.push_back('"');
}

}  // namespace sheaf

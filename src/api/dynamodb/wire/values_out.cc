#include "api/dynamodb/wire/values_out.h"

#include <charconv>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "expr/dynamodb/values.h"
#include "model/document.h"

namespace sheaf::dynamodb {
namespace {

// A double's shortest digits, without an exponent. It is too large or too small for a decimal.
void AppendFarDouble(std::string& out, double number) {
  char buffer[kNumberTextBytes];
  const auto printed =
      std::to_chars(buffer, std::end(buffer), std::abs(number), std::chars_format::scientific);
  std::string_view power(buffer, printed.ptr);
  std::string digits(TakeUntil(power, 'e'));
  std::erase(digits, '.');
  const auto places = static_cast<std::size_t>(ParseInt(power.substr(1)).value_or(0));
  if (number < 0) out.push_back('-');
  if (power.starts_with('-')) {
    out.append("0.").append(places - 1, '0').append(digits);
  } else {
    out.append(digits).append(places + 1 - digits.size(), '0');
  }
}

// A canonical number, a string or a blob, in quotes.
void AppendScalar(std::string& out, const Value& value) {
  if (value.type() == Value::Type::kString) return AppendJsonString(out, value.bytes());
  out.push_back('"');
  if (value.type() == Value::Type::kInt) AppendInt(out, value.as_int());
  if (value.type() == Value::Type::kDecimal) out.append(value.as_decimal().ToText());
  if (value.type() == Value::Type::kDouble) AppendFarDouble(out, value.as_double());
  if (value.type() == Value::Type::kBlob) AppendBase64(out, value.bytes());
  out.push_back('"');
}

// Most attributes are a few short pieces. It gathers those, since appending each to a string would
// cost several times as much.
class ItemWriter {
 public:
  explicit ItemWriter(std::string& out) : out_(out) {}

  void Add(const Attribute& attribute) {
    if (next_ > bytes_ + kFullBytes) Flush();
    *next_++ = std::exchange(separator_, ',');
    if (!AddShort(attribute)) AddAny(attribute);
  }

  std::size_t End() {
    next_ = Copy(separator_ == '{' ? "{}" : "}", next_);
    Flush();
    return size_;
  }

 private:
  static constexpr std::size_t kLongestText = 256;
  static constexpr std::size_t kFullBytes = 2048;

  static char* Copy(std::string_view text, char* to) { return to + text.copy(to, text.size()); }

  bool AddShort(const Attribute& attribute) {
    const auto& [name, value] = attribute;
    const bool is_string = value.type() == Value::Type::kString;
    const bool is_short = is_string
                              ? value.bytes().size() <= kLongestText && IsPlainJson(value.bytes())
                              : value.type() == Value::Type::kInt;
    if (!is_short || name.size() > kLongestText || IsEscapedName(name)) return false;
    char* next = next_;
    *next++ = '"';
    for (const unsigned char byte : name) {
      if (NeedsJsonEscape(byte)) return false;
      *next++ = static_cast<char>(byte);
    }
    next = Copy(is_string ? R"(":{"S":")" : R"(":{"N":")", next);
    next = is_string ? Copy(value.bytes(), next)
                     : std::to_chars(next, next + kNumberTextBytes, value.as_int()).ptr;
    next_ = Copy(R"("})", next);
    size_ += name.size() + (is_string ? value.bytes().size() : SizeOf(value));
    return true;
  }

  [[gnu::noinline]] void AddAny(const Attribute& stored) {
    Flush();
    std::string storage;
    const auto [name, value] = Unescape(stored, storage);
    AppendJsonString(out_, name);
    AppendValue(out_ += ':', value);
    size_ += name.size() + SizeOf(value);
  }

  void Flush() { out_.append(bytes_, std::exchange(next_, bytes_) - bytes_); }

  std::string& out_;
  std::size_t size_ = 0;
  char separator_ = '{';
  char* next_ = bytes_;
  char bytes_[kFullBytes + 2 * kLongestText + kNumberTextBytes];
};

}  // namespace

void AppendValue(std::string& out, const Value& stored) {
  BlobStore blobs;
  const Value value = Canonical(stored, blobs);
  const DataType type = DataTypeOf(value);
  out.append("{\"").append(CodeOf(type)).append("\":");
  if (IsKeyType(type)) {
    AppendScalar(out, value);
  } else if (!value.is_document()) {
    out.append(type == DataType::kNull || value.as_bool() ? "true" : "false");
  } else if (type == DataType::kM) {
    out.push_back('{');
    for (const auto [key, entry] : MapView(value)) AppendValue(AddEntry(out, key), entry);
    out.push_back('}');
  } else {
    out.push_back('[');
    for (const Value element : ListView(value)) {
      (value.is_set() ? AppendScalar : AppendValue)(AddElement(out), element);
    }
    out.push_back(']');
  }
  out.push_back('}');
}

std::size_t AppendItem(std::string& out, const AttributesView& item) {
  ItemWriter writer(out);
  for (std::size_t i = 0; i < item.size(); ++i) writer.Add(item[i]);
  return writer.End();
}

std::size_t AppendItem(std::string& out, std::span<const Attribute> item) {
  ItemWriter writer(out);
  for (const Attribute& attribute : item) writer.Add(attribute);
  return writer.End();
}

std::string& AddEntry(std::string& out, std::string_view name) {
  if (out.back() != '{') out.push_back(',');
  AppendJsonString(out, name);
  return out += ':';
}

}  // namespace sheaf::dynamodb

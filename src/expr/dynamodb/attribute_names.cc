#include "expr/dynamodb/attribute_names.h"

#include <algorithm>
#include <charconv>

#include "base/dynamodb_limits.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/document.h"
#include "model/names.h"

namespace sheaf::dynamodb {
namespace {

// No escaped name starts so, as its '%' is followed by two digits.
constexpr std::string_view kBoxedNameStart = "__%%%";

bool IsForbiddenInName(char c) {
  return c == ',' || c == '*' || static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
}

bool IsStoredAsGiven(std::string_view name) {
  return name.size() <= limits::kAttributeNameBytes &&
         std::ranges::none_of(name, IsForbiddenInName) &&
         (name.front() != '_' || (!IsEscapedName(name) && !FindSystemAttribute(name)));
}

// Nullopt for whatever else another API has put under such a name.
std::optional<Attribute> Unbox(const Value& box) {
  if (box.type() != Value::Type::kList) return std::nullopt;
  const ListView parts(box);
  if (parts.size() != 2 || parts[0].type() != Value::Type::kString) return std::nullopt;
  return Attribute{parts[0].bytes(), parts[1]};
}

}  // namespace

Result<AttributeName> AttributeName::Of(std::string_view given, BlobStore& blobs) {
  if (given.empty() || given.size() > limits::dynamodb::kAttributeNameSize) {
    return Invalid("the attribute name {} has {} bytes; give it 1 to {}", Quote(given),
                   given.size(), limits::dynamodb::kAttributeNameSize);
  }
  if (IsStoredAsGiven(given)) return AttributeName{given, given};
  std::string& stored = blobs.emplace_front(kEscapedNameStart);
  for (const char c : given.substr(0, limits::kAttributeNameBytes)) {
    if (IsForbiddenInName(c) || c == '%') {
      fmt::format_to(std::back_inserter(stored), "%{:02X}", +c);
    } else {
      stored.push_back(c);
    }
  }
  if (stored.size() <= limits::kAttributeNameBytes) return AttributeName{given, stored};
  stored = fmt::format("{}{:016x}{:016x}", kBoxedNameStart, Hash(given, 0), Hash(given, 1));
  return AttributeName{given, stored, true};
}

std::optional<Value> AttributeName::FindIn(const AttributesView& item) const {
  const std::optional<Value> value = item.Find(stored);
  if (!value || !is_boxed) return value;
  const std::optional<Attribute> boxed = Unbox(*value);
  return boxed ? std::optional(boxed->value) : std::nullopt;
}

Result<Attribute> AttributeName::With(const Value& value, BlobStore& blobs) const {
  if (!is_boxed) return Attribute{stored, value};
  DocumentBuilder box(Value::Type::kList);
  box.Add(Value::String(given));
  box.Add(value);
  SHEAF_ASSIGN(const Value boxed, box.Finish(blobs.emplace_front()));
  return Attribute{stored, boxed};
}

Attribute Unescape(const Attribute& stored, std::string& storage) {
  if (!IsEscapedName(stored.name)) return stored;
  if (stored.name.starts_with(kBoxedNameStart)) return Unbox(stored.value).value_or(stored);
  storage.clear();
  for (std::string_view rest = stored.name.substr(kEscapedNameStart.size()); !rest.empty();) {
    auto byte = static_cast<std::uint8_t>(rest.front());
    const bool is_escape = byte == '%';
    if (is_escape && (rest.size() < 3 || rest[1] > '7' ||
                      std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr != &rest[1] + 2)) {
      return stored;
    }
    storage.push_back(static_cast<char>(byte));
    rest.remove_prefix(is_escape ? 3 : 1);
  }
  return storage.empty() ? stored : Attribute{storage, stored.value};
}

std::string GivenName(std::string_view stored) {
  std::string storage;
  return std::string(Unescape({stored, Value()}, storage).name);
}

}  // namespace sheaf::dynamodb

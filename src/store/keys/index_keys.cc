#include "store/keys/index_keys.h"

#include <cmath>

#include "base/bytes.h"
#include "model/key_tuple.h"
#include "store/catalog/directory.h"
#include "store/keys/declared_keys.h"

namespace sheaf::store {
namespace {

// They follow the first bytes of all the parts that a table's keys can have.
constexpr char kFalsePart = 16;
constexpr char kTruePart = 17;

// A label starts with the index's number within its container.
std::string IndexPrefix(std::uint64_t directory, char slice, std::uint64_t index) {
  std::string prefix = Prefix(Space::kIndexes, directory) + slice;
  AppendVarint(prefix, index - RootOf(ContainerOf(index)));
  EscapeLabelFrom(prefix, engine::kKeyHeaderBytes);
  return prefix;
}

}  // namespace

bool IsScalar(const Value& value) {
  if (value.type() == Value::Type::kDouble) return !std::isnan(value.as_double());
  return value.type() < Value::Type::kList && !value.is_null();
}

void AppendIndexPart(std::string& out, const std::optional<Value>& value) {
  if (!value || !IsScalar(*value)) return out.push_back(kMissingPart);
  if (value->type() == Value::Type::kBool)
    return out.push_back(value->as_bool() ? kTruePart : kFalsePart);
  AppendKeyPart(out, *value);
}

void SetIndexGroup(std::string& out, std::uint64_t directory, std::uint64_t index,
                   std::string_view key, bool is_local) {
  out.assign(IndexPrefix(directory, SliceOf(key), index));
  const std::size_t start = out.size();
  out.append(key);
  if (!is_local) EscapeLabelFrom(out, start);
  out.push_back(engine::kGroupEnd);
}

engine::KeyRange EntriesInSlice(std::uint64_t directory, char slice, std::uint64_t index) {
  return engine::KeyRange::Prefixed(IndexPrefix(directory, slice, index));
}

std::uint64_t IndexOfEntry(std::string_view key) {
  constexpr std::size_t kLongestNumberBytes = 12;
  std::string storage;
  const std::string_view start = key.substr(engine::kKeyHeaderBytes, kLongestNumberBytes);
  return RootOf(ContainerOf(IdOf(key))) + ByteReader(UnescapedLabel(start, storage)).Varint();
}

}  // namespace sheaf::store

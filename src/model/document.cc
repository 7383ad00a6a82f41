#include "model/document.h"

#include <algorithm>
#include <compare>
#include <functional>

#include "base/bytes.h"
#include "model/numbers.h"
#include "model/value_codec.h"

namespace sheaf {
namespace {

// The count (4), the levels (1) and the width of an end offset (1). An empty document has no bytes.
constexpr std::size_t kHeadBytes = 6;
constexpr std::size_t kLevelsAt = 4;
constexpr std::size_t kWidthAt = 5;

std::size_t EndWidthFor(std::size_t entry_bytes) { return entry_bytes <= UINT16_MAX ? 2 : 4; }

std::size_t LoadEnd(const char* ends, std::size_t width, std::size_t index) {
  return width == 2 ? LoadLittle<std::uint16_t>(ends + 2 * index)
                    : LoadLittle<std::uint32_t>(ends + 4 * index);
}

Value::Type MemberTypeOf(Value::Type set) {
  if (set == Value::Type::kNumberSet) return Value::Type::kDecimal;
  return set == Value::Type::kStringSet ? Value::Type::kString : Value::Type::kBlob;
}

// The order of two entries of a map or a set.
std::strong_ordering CompareEntries(Value::Type type, std::string_view a, std::string_view b) {
  if (type == Value::Type::kMap) return ByteReader(a).Sized() <=> ByteReader(b).Sized();
  if (type != Value::Type::kNumberSet) return a <=> b;
  return Decimal::Decode(a.substr(1)) <=> Decimal::Decode(b.substr(1));
}

// The first of `size` positions at which `is_before` does not hold.
std::size_t FirstNotBefore(std::size_t size, const auto& is_before) {
  std::size_t low = 0;
  while (low < size) {
    const std::size_t middle = (low + size) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}

// Removes the key from the front of a map's entry. False if it is cut short, or its size is not in
// the shortest form.
bool SkipKey(std::string_view& entry) {
  ByteReader reader(entry);
  const std::string_view key = reader.Sized();
  std::string size;
  AppendVarint(size, key.size());
  if (!reader.ok() || !entry.starts_with(size)) return false;
  entry = reader.rest();
  return true;
}

Failure LargerThanAnItem(Value::Type type) {
  return Fail(Code::kTooLarge,
              "the {} would take more than an item's limit of {} bytes; spread it over several "
              "items of one row group",
              TypeName(type), limits::kItemBytes);
}

}  // namespace

EntryTable::EntryTable(const Value& document) {
  const std::string_view bytes = document.bytes();
  if (bytes.empty()) return;
  count_ = LoadLittle<std::uint32_t>(bytes.data());
  end_width_ = static_cast<std::uint8_t>(bytes[kWidthAt]);
  ends_ = bytes.data() + kHeadBytes;
  entries_ = ends_ + std::size_t{count_} * end_width_;
}

std::string_view EntryTable::EntryAt(std::size_t index) const {
  const std::size_t start = index == 0 ? 0 : LoadEnd(ends_, end_width_, index - 1);
  return {entries_ + start, LoadEnd(ends_, end_width_, index) - start};
}

Value ListView::operator[](std::size_t index) const { return codec::Load(EntryAt(index)); }

Attribute MapView::operator[](std::size_t index) const {
  ByteReader reader(EntryAt(index));
  const std::string_view key = reader.Sized();
  return {key, codec::Load(reader.rest())};
}

std::optional<Value> MapView::Find(std::string_view key) const {
  const std::size_t at =
      FirstNotBefore(size(), [&](std::size_t i) { return ByteReader(EntryAt(i)).Sized() < key; });
  if (at == size()) return std::nullopt;
  const Attribute entry = (*this)[at];
  return entry.name == key ? std::optional(entry.value) : std::nullopt;
}

bool HasMember(const Value& set, const Value& value) {
  if (SetTypeFor(value) != set.type()) return false;
  const ListView members(set);
  const auto order = [&](std::size_t i) -> std::partial_ordering {
    if (value.is_number()) return CompareNumbers(members[i], value);
    return members[i].bytes() <=> value.bytes();
  };
  const std::size_t at =
      FirstNotBefore(members.size(), [&](std::size_t i) { return std::is_lt(order(i)); });
  return at < members.size() && std::is_eq(order(at));
}

std::optional<Value::Type> SetTypeFor(const Value& member) {
  if (member.is_number()) return Value::Type::kNumberSet;
  if (member.type() == Value::Type::kString) return Value::Type::kStringSet;
  if (member.type() == Value::Type::kBlob) return Value::Type::kBinarySet;
  return std::nullopt;
}

std::size_t LevelsOf(const Value& value) {
  if (!value.is_document()) return 0;
  return value.bytes().empty() ? 1 : static_cast<std::uint8_t>(value.bytes()[kLevelsAt]);
}

Failure NestedTooDeep() {
  return Invalid("lists and maps are nested more than {} levels deep; flatten the value",
                 limits::kDocumentLevels);
}

bool IsWellFormedDocument(const Value& document, std::size_t levels) {
  const Value::Type type = document.type();
  const bool is_set = document.is_set();
  if (!is_set && levels == 0) return false;
  if (document.bytes().empty()) return !is_set;

  ByteReader reader(document.bytes());
  const std::size_t count = reader.Little<std::uint32_t>();
  const std::size_t stated_levels = reader.Byte();
  const std::size_t width = reader.Byte();
  const char* const ends = reader.Take(count * width).data();
  const std::string_view entries = reader.rest();
  if (!reader.ok() || count == 0 || width != EndWidthFor(entries.size())) return false;

  std::string_view previous;
  std::size_t start = 0;
  std::size_t deepest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t end = LoadEnd(ends, width, i);
    if (end <= start || end > entries.size()) return false;
    const std::string_view entry = entries.substr(start, end - start);
    std::string_view stored = entry;
    if (type == Value::Type::kMap && (!SkipKey(stored) || stored.empty())) return false;
    if (is_set && static_cast<std::uint8_t>(stored[0]) >= codec::kList) return false;
    if (!codec::IsCanonical(stored, is_set ? 0 : levels - 1)) return false;
    const Value value = codec::Load(stored);
    if (is_set && value.type() != MemberTypeOf(type)) return false;
    if (i > 0 && type != Value::Type::kList &&
        std::is_gteq(CompareEntries(type, previous, entry))) {
      return false;
    }
    deepest = std::max(deepest, LevelsOf(value));
    previous = entry;
    start = end;
  }
  return start == entries.size() && stated_levels == (is_set ? 0 : deepest + 1);
}

void DocumentBuilder::Add(const Value& element) {
  if (!status_) return;
  if (type_ != Value::Type::kList && SetTypeFor(element) != type_) {
    status_ = Invalid("a {} cannot hold a value of type {}; use a list", TypeName(type_),
                      TypeName(element.type()));
  } else if (type_ != Value::Type::kNumberSet) {
    AddEntry(added_.size(), element);
  } else if (const Result<Decimal> number = ToDecimal(element)) {
    AddEntry(added_.size(), Value::Dec(*number));
  } else {
    status_ = Within("a number set holds decimals", number.error());
  }
}

void DocumentBuilder::Add(std::string_view key, const Value& value) {
  if (!status_) return;
  const std::size_t begin = added_.size();
  AppendSized(added_, key);
  AddEntry(begin, value);
}

void DocumentBuilder::AddEntry(std::size_t begin, const Value& value) {
  const std::size_t tag_at = added_.size();
  const std::size_t end = tag_at + 1 + codec::PayloadBytes(value);
  // Repeats are yet to be dropped, as from the union of two sets that each fit.
  if (end > 2 * limits::kItemBytes) {
    status_ = LargerThanAnItem(type_);
    return;
  }
  added_.resize(end + sizeof(std::int64_t));
  codec::Store(added_.data() + tag_at, value);
  added_.resize(end);
  entries_.push_back({static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end - begin),
                      static_cast<std::uint8_t>(LevelsOf(value))});
}

std::string_view DocumentBuilder::BytesOf(Entry entry) const {
  return {added_.data() + entry.begin, entry.size};
}

void DocumentBuilder::SortEntries() {
  const auto precedes = [&](Entry a, Entry b) {
    return std::is_lt(CompareEntries(type_, BytesOf(a), BytesOf(b)));
  };
  if (std::ranges::adjacent_find(entries_, std::not_fn(precedes)) == entries_.end()) return;
  std::ranges::stable_sort(entries_, precedes);
  const auto same = [&](Entry later, Entry earlier) { return !precedes(earlier, later); };
  entries_.erase(entries_.begin(), std::unique(entries_.rbegin(), entries_.rend(), same).base());
}

Result<Value> DocumentBuilder::Finish(std::string& bytes, std::size_t levels) {
  SHEAF_TRY(status_);
  const bool is_set = type_ != Value::Type::kList && type_ != Value::Type::kMap;
  if (is_set && entries_.empty()) {
    return Invalid("a set has at least one member; leave it out, or use an empty list");
  }
  if (type_ != Value::Type::kList) SortEntries();
  std::size_t entry_bytes = 0;
  std::size_t deepest = 0;
  for (const Entry entry : entries_) {
    entry_bytes += entry.size;
    deepest = std::max<std::size_t>(deepest, entry.levels);
  }
  if (!is_set && deepest >= levels) return NestedTooDeep();
  const std::size_t width = EndWidthFor(entry_bytes);
  const std::size_t size = kHeadBytes + width * entries_.size() + entry_bytes;
  if (size > limits::kItemBytes) return LargerThanAnItem(type_);

  bytes.clear();
  if (entries_.empty()) return Value::OfBytes(type_, bytes);
  bytes.reserve(size);
  AppendLittle(bytes, static_cast<std::uint32_t>(entries_.size()));
  bytes.push_back(static_cast<char>(is_set ? 0 : deepest + 1));
  bytes.push_back(static_cast<char>(width));
  std::uint32_t end = 0;
  for (const Entry entry : entries_) {
    end += entry.size;
    bytes.append(reinterpret_cast<const char*>(&end), width);
  }
  for (const Entry entry : entries_) bytes.append(BytesOf(entry));
  return Value::OfBytes(type_, bytes);
}

}  // namespace sheaf

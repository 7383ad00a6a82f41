#include "model/attributes.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/limits.h"
#include "model/value_codec.h"

namespace sheaf {
namespace {

constexpr std::size_t kPreambleBytes = 3;  // The count, then the width of an end offset.

std::string_view NameOf(std::string_view entry) {
  return {entry.data() + 1, static_cast<std::uint8_t>(entry[0])};
}

// The tag and the payload.
std::string_view StoredValueOf(std::string_view entry) {
  entry.remove_prefix(1 + NameOf(entry).size());
  return entry;
}

Value ValueOf(std::string_view entry) { return codec::Load(StoredValueOf(entry)); }

// Names are short, and most differ early: a loop beats a call to memcmp.
int CompareNames(std::string_view a, std::string_view b) {
  const std::size_t shared = std::min(a.size(), b.size());
  for (std::size_t i = 0; i < shared; ++i) {
    if (a[i] != b[i]) return static_cast<std::uint8_t>(a[i]) - static_cast<std::uint8_t>(b[i]);
  }
  return static_cast<int>(a.size()) - static_cast<int>(b.size());
}

// Compares a name of 4 to 16 bytes as two words, which may overlap.
bool AreSameName(std::string_view a, std::string_view b) {
  const auto has_same_ends = [&]<typename Word>(Word) {
    const std::size_t last = a.size() - sizeof(Word);
    return LoadLittle<Word>(a.data()) == LoadLittle<Word>(b.data()) &&
           LoadLittle<Word>(a.data() + last) == LoadLittle<Word>(b.data() + last);
  };
  if (a.size() != b.size() || a.size() < 4 || a.size() > 16) return a == b;
  return a.size() < 8 ? has_same_ends(std::uint32_t{}) : has_same_ends(std::uint64_t{});
}

Failure Damaged() {
  return Fail(Code::kStorage,
              "an item's stored attributes are damaged, or have an unknown type tag; if a newer "
              "release wrote them, upgrade Sheaf");
}

}  // namespace

Result<AttributesView> AttributesView::Parse(std::string_view encoded) {
  AttributesView view;
  if (encoded.empty()) return view;
  const Framing framing = view.Open(encoded);
  if (framing == Framing::kDamaged) return Damaged();
  if (framing == Framing::kUnusual) {
    if (!HasCanonicalValues(encoded)) return Damaged();
    view.needs_format_2_ = true;
  }
  return view;
}

inline AttributesView::Framing AttributesView::Open(std::string_view encoded) {
  ByteReader reader(encoded);
  encoded_ = encoded;
  count_ = reader.Little<std::uint16_t>();
  end_width_ = reader.Byte();
  ends_ = reader.Take(std::size_t{count_} * end_width_).data();
  const std::string_view entries = reader.rest();
  entries_ = entries.data();
  if (!reader.ok() || (end_width_ != 2 && end_width_ != 4)) return Framing::kDamaged;
  return end_width_ == 2 ? CheckFraming<std::uint16_t>(entries)
                         : CheckFraming<std::uint32_t>(entries);
}

// A scan spends a tenth of its time here.
template <typename Offset>
AttributesView::Framing AttributesView::CheckFraming(std::string_view entries) const {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(entries.data());
  std::size_t start = 0;
  unsigned allowed = 1;
  for (const char *slot = ends_, *last = ends_ + count_ * sizeof(Offset); slot != last;
       slot += sizeof(Offset)) {
    const std::size_t end = LoadLittle<Offset>(slot);
    if (start >= entries.size()) return Framing::kDamaged;
    const std::size_t payload_at = start + 2 + bytes[start];
    if (payload_at > end || end > entries.size()) return Framing::kDamaged;
    allowed &= codec::AllowedInFormat1(bytes[payload_at - 1], end - payload_at);
    start = end;
  }
  if (start != entries.size()) return Framing::kDamaged;
  return allowed != 0 ? Framing::kFormat1 : Framing::kUnusual;
}

inline std::size_t AttributesView::EndOf(std::size_t index) const {
  return end_width_ == 2 ? LoadLittle<std::uint16_t>(ends_ + 2 * index)
                         : LoadLittle<std::uint32_t>(ends_ + 4 * index);
}

inline std::string_view AttributesView::Entry(std::size_t index) const {
  const std::size_t start = index == 0 ? 0 : EndOf(index - 1);
  return {entries_ + start, EndOf(index) - start};
}

// It opens a view of its own, so that Parse can keep one in registers.
[[gnu::noinline]] bool AttributesView::HasCanonicalValues(std::string_view encoded) {
  AttributesView view;
  view.Open(encoded);
  for (std::size_t i = 0; i < view.size(); ++i) {
    if (!codec::IsCanonical(StoredValueOf(view.Entry(i)), limits::kDocumentLevels)) return false;
  }
  return true;
}

Attribute AttributesView::operator[](std::size_t index) const {
  const std::string_view entry = Entry(index);
  return {NameOf(entry), ValueOf(entry)};
}

std::optional<Value> AttributesView::Find(std::string_view name) const {
  std::size_t none = count_;
  return Find(name, none);
}

// Flattened, it builds the value in place. Copying one that was just written stalls the processor.
[[gnu::flatten]] std::optional<Value> AttributesView::Find(std::string_view name,
                                                           std::size_t& hint) const {
  if (hint < count_) {
    if (const std::string_view entry = Entry(hint); AreSameName(NameOf(entry), name))
      return ValueOf(entry);
  }
  for (std::size_t low = 0, high = count_; low < high;) {
    const std::size_t middle = (low + high) / 2;
    const std::string_view entry = Entry(middle);
    const int order = CompareNames(NameOf(entry), name);
    if (order == 0) {
      hint = middle;
      return ValueOf(entry);
    }
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

void SortAttributes(std::vector<Attribute>& attributes) {
  const auto precedes = [](const Attribute& a, const Attribute& b) {
    return CompareNames(a.name, b.name) < 0;
  };
  if (std::ranges::adjacent_find(attributes, std::not_fn(precedes)) == attributes.end()) return;
  std::ranges::stable_sort(attributes, precedes);
  const auto same_name = [](const Attribute& a, const Attribute& b) { return a.name == b.name; };
  attributes.erase(attributes.begin(),
                   std::unique(attributes.rbegin(), attributes.rend(), same_name).base());
}

[[gnu::flatten]] Status EncodeAttributes(std::span<const Attribute> attributes, std::string& out) {
  out.clear();
  if (attributes.empty()) return {};
  if (attributes.size() > limits::kAttributesPerItem) {
    return Fail(Code::kTooLarge,
                "the item would have {} attributes and the limit is {}; spread them over "
                "several items of one row group",
                attributes.size(), limits::kAttributesPerItem);
  }
  std::size_t entry_bytes = 0;
  for (const auto& [name, value] : attributes)
    entry_bytes += 2 + name.size() + codec::PayloadBytes(value);
  if (entry_bytes > limits::kItemBytes) {
    return Fail(Code::kTooLarge,
                "the item's attributes would take {} bytes and the limit is {}; spread them over "
                "several items of one row group",
                entry_bytes, limits::kItemBytes);
  }

  const std::size_t width = entry_bytes <= UINT16_MAX ? 2 : 4;
  const std::size_t size = kPreambleBytes + width * attributes.size() + entry_bytes;
  out.resize(size + sizeof(std::int64_t));
  StoreLittle(out.data(), static_cast<std::uint16_t>(attributes.size()));
  out[2] = static_cast<char>(width);
  char* end_slot = out.data() + kPreambleBytes;
  char* const entries = end_slot + width * attributes.size();
  char* next = entries;
  for (const auto& [name, value] : attributes) {
    *next++ = static_cast<char>(name.size());
    next = codec::Store(next + name.copy(next, name.size()), value);
    if (width == 2) {
      StoreLittle(end_slot, static_cast<std::uint16_t>(next - entries));
    } else {
      StoreLittle(end_slot, static_cast<std::uint32_t>(next - entries));
    }
    end_slot += width;
  }
  out.resize(size);
  return {};
}

void MergeAttributes(const AttributesView& stored, std::span<const Attribute> set,
                     std::span<const std::string_view> removed, std::vector<Attribute>& out) {
  out.clear();
  auto next = set.begin();
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const Attribute old = stored[i];
    while (next != set.end() && CompareNames(next->name, old.name) < 0) out.push_back(*next++);
    const bool replaced = next != set.end() && next->name == old.name;
    if (!replaced && !std::ranges::binary_search(removed, old.name)) out.push_back(old);
  }
  out.insert(out.end(), next, set.end());
}

}  // namespace sheaf

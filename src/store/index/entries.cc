#include "store/index/entries.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

using EntryContent = StoredEntry::Content;

// A larger item is fetched instead, which costs little beside its bytes.
constexpr std::size_t kMostCoveredBytes = engine::kValueBytes / 2;

bool IsDeclaredKey(const KeyRule& rule, std::string_view column) {
  return rule.is_declared() && (column == rule.key.name || column == rule.sorting_key.name);
}

Failure Repeated(const IndexDef& index, const KeyRule& rule,
                 std::span<const std::string> positions) {
  std::vector<std::string> columns;
  if (index.is_local()) columns.emplace_back("row group");
  for (const auto* list : {&index.key, &index.sorting_key}) {
    for (const std::string& column : *list) columns.push_back(Quote(column));
  }
  const auto name_at = [&](std::string_view position) {
    return Quote(KeyCodec(0, rule).NameOfKey(Position::OfBytes(position).KeyIn(0)));
  };
  return Invalid(
      "the unique index {} does not let the items {} and {} have the same {}; change or delete one "
      "of them",
      Quote(index.name), name_at(positions[0]), name_at(positions[1]),
      fmt::to_string(fmt::join(columns, " and ")));
}

}  // namespace

const PartitionValue* FixedValue(const KeyRule& rule, std::string_view column) {
  for (const auto& given : rule.partition_values) {
    if (given->is_certain && given->column.name == column) return given.get();
  }
  return nullptr;
}

bool Covers(const IndexDef& index, const KeyRule& rule, std::span<const std::string_view> names) {
  return std::ranges::all_of(names, [&](std::string_view name) {
    const std::optional<SystemAttribute> system = FindSystemAttribute(name);
    return index.Mentions(name) || IsDeclaredKey(rule, name) || FixedValue(rule, name) != nullptr ||
           system == SystemAttribute::kName || system >= SystemAttribute::kShardingKey;
  });
}

Status EntryMaker::Start(const KeyRule& rule, std::string_view item_key, std::string_view record) {
  // What the buffer remembers holds for one rule.
  name_.label.clear();
  rule_ = &rule;
  item_key_ = item_key;
  record_ = record;
  SHEAF_TRY(DecodeRecord(record, item_));
  KeyCodec(IdOf(item_key), rule).DecodeName(item_key, name_, item_);
  if (rule.derives_attributes()) keys_.Complete(rule, item_);
  return {};
}

Result<EntryMaker::Parts> EntryMaker::AppendParts(const IndexDef& index,
                                                  std::span<const std::string> columns,
                                                  std::size_t limit, std::string& out) const {
  Parts parts = Parts::kAll;
  std::size_t bytes = 0;
  const std::string* too_long = nullptr;
  for (const std::string& column : columns) {
    if (FixedValue(*rule_, column) != nullptr) continue;
    const std::optional<Value> value = item_.attributes.Find(column);
    if (!value || !IsScalar(*value)) {
      parts = Parts::kSome;
    } else if (value->has_bytes()) {
      bytes += value->bytes().size();
    }
    if (bytes <= limit) {
      AppendIndexPart(out, value);
    } else if (too_long == nullptr) {
      too_long = &column;
    }
  }
  // An item that lacks a part of the key has no entry, so its values may have any length.
  const bool is_outside = parts == Parts::kSome && columns.data() == index.key.data();
  if (too_long == nullptr || is_outside) return parts;
  return Invalid(
      "with {}, the item {} has {} bytes in a key of the index {}, and the limit is {}; shorten "
      "the value, or index its hash",
      Quote(*too_long), Quote(item_.name), bytes, Quote(index.name), limit);
}

Status EntryMaker::Make(const IndexDef& index, IndexEntry& entry) {
  entry.key.clear();
  if (IsSchemaFile(item_.name)) return {};
  parts_.assign(index.is_local() ? LabelOf(item_key_) : "");
  SHEAF_ASSIGN(const Parts key, AppendParts(index, index.key, limits::kKeyBytes, parts_));
  if (key == Parts::kSome) return {};
  const std::size_t key_bytes = parts_.size();
  SHEAF_ASSIGN(const Parts sorting_key,
               AppendParts(index, index.sorting_key, limits::kSortingKeyBytes, parts_));

  const std::string_view parts = parts_;
  SetIndexGroup(entry.key, IdOf(item_key_), index.id, parts.substr(0, key_bytes), index.is_local());
  entry.key.append(parts.substr(key_bytes));
  entry.unique_bytes =
      index.is_unique && sorting_key == Parts::kAll && IsRow(item_) ? entry.key.size() : 0;
  entry.key.append(item_key_.substr(kTableBytes));
  entry.expires = item_.header.expires;
  entry.row.clear();
  AppendVarint(entry.row, item_key_.size() - kTableBytes);
  AppendVarint(entry.row, entry.expires);
  return AppendCovered(index, entry.row);
}

Status EntryMaker::AppendCovered(const IndexDef& index, std::string& row) {
  const auto append = [&row](EntryContent content, std::string_view bytes) {
    if (bytes.size() > kMostCoveredBytes) return;
    AppendLittle(row, content);
    row.append(bytes);
  };
  if (index.includes_all) append(EntryContent::kRecord, record_);
  if (index.include.empty() || !IsRow(item_)) return {};
  covered_.clear();
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < item_.attributes.size(); ++i) {
    const auto [name, value] = item_.attributes[i];
    if (!index.Mentions(name) && !IsDeclaredKey(*rule_, name)) continue;
    if (FixedValue(*rule_, name) != nullptr) continue;
    if (value.has_bytes()) bytes += value.bytes().size();
    if (bytes > kMostCoveredBytes) return {};
    covered_.push_back({name, value});
  }
  SHEAF_TRY(EncodeAttributes(covered_, encoded_));
  append(EntryContent::kAttributes, encoded_);
  return {};
}

Result<StoredEntry> StoredEntry::Decode(std::string_view key, std::string_view row) {
  ByteReader reader(row);
  const std::uint64_t position_bytes = reader.Varint();
  StoredEntry entry{.expires = static_cast<Nanos>(reader.Varint())};
  if (!reader.rest().empty()) entry.content = reader.Little<Content>();
  entry.bytes = reader.rest();
  if (position_bytes < key.size()) entry.position = key.substr(key.size() - position_bytes);
  if (!reader.ok() || entry.content > Content::kRecord || GroupOfPosition(entry.position).empty()) {
    return Fail(Code::kStorage, "an index's entry is damaged");
  }
  return entry;
}

Status CheckUnique(engine::Reader& reader, const IndexDef& index, const KeyRule& rule,
                   const IndexEntry& entry, bool is_written, Nanos now) {
  if (entry.expires != 0 && entry.expires <= now) return {};
  std::vector<std::string> owners;
  if (!is_written) owners.push_back(entry.key.substr(entry.unique_bytes));
  const std::string values = entry.key.substr(0, entry.unique_bytes);
  SHEAF_TRY(reader.ForEach({values, AfterParts(values)},
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             SHEAF_ASSIGN(const StoredEntry other, StoredEntry::Decode(key, row));
                             if (!other.ExpiredAt(now) && (is_written || key != entry.key))
                               owners.emplace_back(other.position);
                             return owners.size() < 2;
                           }));
  return owners.size() < 2 ? Status() : Repeated(index, rule, owners);
}

}  // namespace sheaf::store

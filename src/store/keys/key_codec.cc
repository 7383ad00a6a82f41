#include "store/keys/key_codec.h"

#include <algorithm>
#include <cstring>

namespace sheaf::store {
namespace {

std::string SortedSuffix(std::string_view sorting_key) {
  return std::string(1, kSorted).append(sorting_key);
}

}  // namespace

void KeyCodec::SetKey(std::string_view name, ItemKey& key) const {
  const NameParts parts = SplitName(name);
  SetSlicedGroup(key.bytes_, Space::kItems, table_, parts.sharding_key);
  key.bytes_.push_back(parts.sorting_key ? kSorted : kBare);
  if (parts.sorting_key) key.bytes_.append(*parts.sorting_key);
}

void KeyCodec::SetGroup(std::string_view name, std::string& group) const {
  SetSlicedGroup(group, Space::kItems, table_, ShardingKeyOf(name));
}

void KeyCodec::SetName(std::string_view name, ItemView& item) const {
  const NameParts parts = SplitName(name);
  item.name = name;
  item.sharding_key = parts.sharding_key;
  item.sorting_key = parts.sorting_key.value_or("");
}

// A scan calls it for every row, so it copies with care.
void KeyCodec::DecodeName(std::string_view key, std::string& buffer, ItemView& item) const {
  key.remove_prefix(std::min(key.size(), engine::kKeyHeaderBytes));
  const std::size_t period = std::min(key.find(kKeySeparator), key.size());
  item.name = item.sharding_key = {key.data(), period};
  item.sorting_key = {};
  if (period + 1 >= key.size() || key[period + 1] != kSorted) return;
  item.sorting_key = {key.data() + period + 2, key.size() - period - 2};
  if (buffer.size() < key.size()) buffer.resize(key.size());
  std::memcpy(buffer.data(), key.data(), period + 1);
  std::memcpy(buffer.data() + period + 1, item.sorting_key.data(), item.sorting_key.size());
  item.name = {buffer.data(), key.size() - 1};
}

Position KeyCodec::PositionOf(std::string_view name) const {
  Position position;
  position.bytes_.push_back(SliceOf(ShardingKeyOf(name)));
  AppendOrderKey(position.bytes_, name);
  return position;
}

Position KeyCodec::StartOfGroup(std::string_view name) const {
  Position position = PositionOf(name);
  position.bytes_.resize(position.group().size());
  return position;
}

std::optional<std::string> KeyCodec::NameAt(std::string_view sharding_key,
                                            std::string_view suffix) const {
  if (!suffix.starts_with(kSorted)) return std::nullopt;
  return JoinName(sharding_key, suffix.substr(1));
}

std::string KeyCodec::SuffixFrom(std::string_view sorting_key) const {
  return sorting_key.empty() ? kItemSuffixes.begin : SortedSuffix(sorting_key);
}

std::string KeyCodec::SuffixAfter(std::string_view sorting_key) const {
  return After(SortedSuffix(sorting_key));
}

std::string KeyCodec::SuffixAfterPrefix(std::string_view prefix) const {
  return engine::KeyRange::Prefixed(SortedSuffix(prefix)).end;
}

std::vector<engine::KeyRange> KeyCodec::SuffixesBelow(std::string_view key, std::string_view start,
                                                      std::string_view end) const {
  const std::optional<std::string_view> rest = SplitName(key).sorting_key;
  if (!rest) return {{SuffixFrom(start), end.empty() ? kItemSuffixes.end : SortedSuffix(end)}};
  // The rest of the key starts the sorting key, and the bounds apply to what follows it.
  std::vector<engine::KeyRange> ranges = {
      {SortedSuffix(JoinName(*rest, start)),
       end.empty() ? SuffixAfterPrefix(JoinName(*rest, "")) : SortedSuffix(JoinName(*rest, end))}};
  if (start.empty()) ranges.push_back({SortedSuffix(*rest), SuffixAfter(*rest)});
  return ranges;
}

}  // namespace sheaf::store

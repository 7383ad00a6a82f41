#include "engine/mongo/layout.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>

#include "base/hash.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::size_t kSliceAt = kKeyHeaderBytes - 1;
using Places = std::bitset<kPlaces>;

// The header's last byte, rotated by the rest, so that ranges which use only 0 spread too.
std::int64_t PlaceOf(std::string_view key, std::uint8_t slice) {
  std::array<char, kSliceAt> header{};
  const std::size_t size = key.copy(header.data(), header.size());
  // Spaces that differ only in their high four bits lie together, so one shard commits them.
  header[0] &= 0x0F;
  return static_cast<std::int64_t>((Hash({header.data(), size}) + slice) % kPlaces);
}
std::int64_t PlaceOf(std::string_view key) { return PlaceOf(key, key[kSliceAt]); }

void AddShardKey(Document& filter, std::string_view key) {
  filter.Int("s", PlaceOf(key)).Text("g", TextOf(GroupOf(key)));
}

void AddPlaces(Document& filter, const Places& places) {
  if (places.all()) return;
  Document list;
  for (int place = 0; place < kPlaces; ++place) {
    if (places[place]) list.Int(list.Next(), place);
  }
  filter.Object("s", Document().Array("$in", list));
}

Document FilterOfBounds(const KeyRange& range, const std::string& id_prefix) {
  Document bounds;
  // No row's text is below "0", and every guard's and fence's is.
  bounds.Text("$gte", id_prefix + (range.begin.empty() ? "0" : TextOf(range.begin)));
  return std::move(Document().Object("_id", bounds.Text("$lt", id_prefix + TextOf(range.end))));
}

}  // namespace

std::string TextOf(std::string_view key) {
  std::string text;
  text.reserve(key.size() + kKeyHeaderBytes + 1);
  for (std::size_t i = 0; i < key.size(); ++i) {
    const auto byte = static_cast<std::uint8_t>(key[i]);
    if (i < kKeyHeaderBytes) {
      text.append({"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]});
    } else if (byte <= 1) {
      text.append({'\1', static_cast<char>(byte + 1)});
    } else if (byte < 0x80) {
      text.push_back(key[i]);
    } else {
      text.append({static_cast<char>(0xC0 | byte >> 6), static_cast<char>(byte & 0xBF)});
    }
  }
  return text;
}

void SetKeyOfText(std::string& key, std::string_view text) {
  key.clear();
  while (!text.empty()) {
    auto byte = static_cast<std::uint8_t>(text[0]);
    const bool is_pair =
        text.size() > 1 && (key.size() < kKeyHeaderBytes || byte == 1 || byte > 127);
    if (is_pair && key.size() < kKeyHeaderBytes) {
      std::from_chars(text.data(), text.data() + 2, byte, 16);
    } else if (is_pair) {
      byte = byte == 1 ? text[1] - 1 : byte << 6 | (text[1] & 0x3F);
    }
    key.push_back(static_cast<char>(byte));
    text.remove_prefix(is_pair ? 2 : 1);
  }
}

ShardKey ShardKeyOf(std::string_view key) { return {PlaceOf(key), TextOf(GroupOf(key))}; }

Document Identity(std::string_view id, std::string_view key) {
  return Identity(id, ShardKeyOf(key));
}

Document Identity(std::string_view id, const ShardKey& shard_key) {
  return std::move(Document().Text("_id", id).Int("s", shard_key.place).Text("g", shard_key.group));
}

Document FilterOfRange(const KeyRange& range, std::string_view id_prefix) {
  const auto& [begin, end] = range;
  Document filter = FilterOfBounds(range, std::string(id_prefix));
  if (const std::string_view group = GroupOf(begin);
      !group.empty() && end <= KeyRange::Prefixed(group).end) {
    AddShardKey(filter, group);
  } else if (std::min(begin.size(), end.size()) > kSliceAt &&
             begin.compare(0, kSliceAt, end, 0, kSliceAt) == 0) {
    const int last = static_cast<std::uint8_t>(end[kSliceAt]) - (end.size() == kKeyHeaderBytes);
    Places places;
    for (int slice = static_cast<std::uint8_t>(begin[kSliceAt]); slice <= last; ++slice) {
      places.set(PlaceOf(begin, slice));
    }
    AddPlaces(filter, places);
  }
  return filter;
}

Document FilterOfRanges(std::vector<KeyRange> ranges) {
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  Document choices;
  for (auto next = ranges.begin(); next != ranges.end();) {
    KeyRange run = std::move(*next++);
    for (; next != ranges.end() && next->begin <= run.end; ++next) {
      run.end = std::max(run.end, next->end);
    }
    choices.Object(choices.Next(), FilterOfBounds(run, {}));
  }
  return std::move(Document().Array("$or", choices));
}

Document FilterOfIds(std::span<const std::string> ids, std::span<const std::string_view> groups) {
  Document list;
  for (const std::string& id : ids) list.Text(list.Next(), id);
  Document filter;
  if (ids.size() == 1) {
    filter.Text("_id", ids[0]);
  } else {
    filter.Object("_id", Document().Array("$in", list));
  }
  if (std::ranges::count(groups, groups.front()) == std::ssize(groups)) {
    AddShardKey(filter, groups.front());
    return filter;
  }
  Places places;
  for (const std::string_view group : groups) places.set(PlaceOf(group));
  AddPlaces(filter, places);
  return filter;
}

const Document& ById(Direction direction) {
  static const Document forward = Document::FromJson(R"({"_id": 1})");
  static const Document reverse = Document::FromJson(R"({"_id": -1})");
  return direction == Direction::kForward ? forward : reverse;
}

}  // namespace sheaf::engine::mongo

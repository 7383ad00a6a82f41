#include "store/keys/keys.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kBoundaryPurpose = "boundary";

void SetGroupInSlice(std::string& out, Space space, std::uint64_t id, char slice,
                     std::string_view label) {
  out.clear();
  out.push_back(static_cast<char>(space));
  AppendBig64(out, id);
  out.push_back(slice);
  out.append(label).push_back(engine::kGroupEnd);
}

}  // namespace

static_assert(kTableBytes + 1 == engine::kKeyHeaderBytes);
static_assert(kKeySeparator == engine::kGroupEnd, "an order key starts with its group's label");

std::string Prefix(Space space, std::uint64_t id) {
  std::string prefix(1, static_cast<char>(space));
  AppendBig64(prefix, id);
  return prefix;
}

std::uint64_t IdOf(std::string_view key) { return LoadBig64(key.data() + 1); }

void SetGroup(std::string& out, Space space, std::uint64_t id, std::string_view label) {
  SetGroupInSlice(out, space, id, 0, label);
}

std::string Group(Space space, std::uint64_t id, std::string_view label) {
  std::string group;
  SetGroup(group, space, id, label);
  return group;
}

void SetSlicedGroup(std::string& out, Space space, std::uint64_t id, std::string_view label) {
  SetGroupInSlice(out, space, id, SliceOf(label), label);
}

char SliceOf(std::string_view label) { return static_cast<char>(Hash(label) >> 58); }

std::string_view LabelOf(std::string_view key) {
  return SplitName(key.substr(engine::kKeyHeaderBytes)).sharding_key;
}

std::string ItemKey::PartKey(std::size_t part) const {
  std::string key(group());
  key.push_back(kContinuation);
  key.append(suffix()).push_back('\0');
  key.push_back(static_cast<char>(part));
  return key;
}

ItemKey ItemKey::OfPart(std::string_view part_key) {
  constexpr std::size_t kNumberBytes = 2;
  ItemKey key(engine::GroupOf(part_key));
  const std::string_view suffix = part_key.substr(key.bytes_.size() + 1);
  key.bytes_.append(suffix.substr(0, suffix.size() - kNumberBytes));
  return key;
}

std::optional<Position> Position::Parse(std::string_view bytes) {
  Position position(bytes);
  if (position.group().empty()) return std::nullopt;
  return position;
}

Position Position::StartOfSlice(std::uint32_t slice) {
  // A group whose label is a NUL would be the first of its slice, and no name holds one.
  const char bytes[] = {static_cast<char>(slice), '\0', engine::kGroupEnd};
  return Position({bytes, sizeof bytes});
}

Position Position::StartOfGroup(std::string_view label) {
  return Position(SliceOf(label) + std::string(label) + engine::kGroupEnd);
}

std::string InodeKey(std::uint64_t container, std::uint32_t inode) {
  return Group(Space::kInodes, container, std::to_string(inode));
}

std::string BoundaryText(std::string_view position) {
  return position.empty() ? std::string() : Seal(kBoundaryPurpose, position);
}

Result<std::string> ParseBoundary(std::string_view text) {
  if (text.empty()) return std::string();
  const auto position = Position::Parse(Unseal(kBoundaryPurpose, text).value_or(""));
  if (!position || !position->suffix().empty()) {
    return Invalid("{} is not a region boundary; use a Start or an End from DescribeTable",
                   Quote(text));
  }
  return std::string(position->bytes());
}

}  // namespace sheaf::store

#include "store/keys/keys.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/names.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kBoundaryPurpose = "boundary";

void SetHeader(std::string& out, Space space, std::uint64_t id, char slice) {
  out.clear();
  out.push_back(static_cast<char>(space));
  AppendBig64(out, id);
  out.push_back(slice);
}

}  // namespace

static_assert(kTableBytes + 1 == engine::kKeyHeaderBytes);

std::string Prefix(Space space, std::uint64_t id) {
  std::string prefix(1, static_cast<char>(space));
  AppendBig64(prefix, id);
  return prefix;
}

std::uint64_t IdOf(std::string_view key) { return LoadBig64(key.data() + 1); }

void SetGroup(std::string& out, Space space, std::uint64_t id, std::string_view label) {
  SetHeader(out, space, id, 0);
  out.append(label).push_back(engine::kGroupEnd);
}

std::string Group(Space space, std::uint64_t id, std::string_view label) {
  std::string group;
  SetGroup(group, space, id, label);
  return group;
}

char SliceOf(std::string_view group) { return static_cast<char>(Hash(group) >> 58); }

std::string PositionOfGroup(std::string_view group) {
  return std::string(1, SliceOf(group)).append(group) + engine::kGroupEnd;
}

void SetSlicedGroup(std::string& out, Space space, std::uint64_t id, std::string_view group) {
  SetHeader(out, space, id, SliceOf(group));
  out.append(group).push_back(engine::kGroupEnd);
}

void SetItemKey(std::string& out, std::uint64_t table, std::string_view name) {
  SetHeader(out, Space::kItems, table, SliceOf(ShardingKeyOf(name)));
  AppendOrderKey(out, name);
}

void AppendOrderKey(std::string& out, std::string_view name) {
  const std::string_view group = ShardingKeyOf(name);
  out.append(group).push_back(engine::kGroupEnd);
  if (group.size() == name.size()) return out.push_back(kBare);
  out.push_back(kSorted);
  out.append(name.substr(group.size() + 1));
}

std::string_view NameOfOrderKey(std::string_view order_key, std::string& buffer) {
  const std::string_view group = TakeUntil(order_key, engine::kGroupEnd);
  if (!order_key.starts_with(kSorted)) return group;
  return buffer.assign(group).append(1, engine::kGroupEnd).append(order_key.substr(1));
}

std::string InodeKey(std::uint64_t container, std::uint32_t inode) {
  return Group(Space::kInodes, container, std::to_string(inode));
}

std::string BoundaryText(std::string_view position) {
  return position.empty() ? std::string() : Seal(kBoundaryPurpose, position);
}

Result<std::string> ParseBoundary(std::string_view text) {
  if (text.empty()) return std::string();
  std::optional<std::string> position = Unseal(kBoundaryPurpose, text);
  // A slice's number may be a period's, so the search starts after it.
  if (!position || position->find(engine::kGroupEnd, 1) != position->size() - 1 ||
      position->empty()) {
    return Invalid("{} is not a region boundary; use a Start or an End from DescribeTable",
                   Quote(text));
  }
  return *std::move(position);
}

}  // namespace sheaf::store

#include "store/scan/scan_plan.h"

#include <algorithm>

#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

using engine::KeyRange;
using Test = expr::Constraint::Test;

// The filter is applied to every row anyway, so seeks from a few of its terms are enough.
constexpr int kMostConstraints = 16;

Ranges Normalized(Ranges ranges) {
  std::erase_if(ranges, [](const KeyRange& range) { return range.empty(); });
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
  return ranges;
}

void Intersect(Ranges& ranges, const Ranges& others) {
  Ranges both;
  auto a = ranges.begin();
  auto b = others.begin();
  while (a != ranges.end() && b != others.end()) {
    KeyRange common{std::max(a->begin, b->begin), std::min(a->end, b->end)};
    if (!common.empty()) both.push_back(std::move(common));
    if (a->end < b->end) {
      ++a;
    } else {
      ++b;
    }
  }
  ranges = std::move(both);
}

KeyRange SuffixesWhere(const KeyCodec& codec, Test test, std::string_view key) {
  switch (test) {
    case Test::kOneOf: return {codec.SuffixFrom(key), codec.SuffixAfter(key)};
    case Test::kLess: return {kItemSuffixes.begin, codec.SuffixFrom(key)};
    case Test::kLessOrEqual: return {kItemSuffixes.begin, codec.SuffixAfter(key)};
    case Test::kGreater: return {codec.SuffixAfter(key), kItemSuffixes.end};
    case Test::kGreaterOrEqual: return {codec.SuffixFrom(key), kItemSuffixes.end};
    case Test::kStartsWith: return {codec.SuffixFrom(key), codec.SuffixAfterPrefix(key)};
  }
  return kItemSuffixes;
}

KeyRange PositionsOfGroup(const KeyCodec& codec, std::string_view name) {
  const std::string group(codec.StartOfGroup(name).bytes());
  return {group + kItemSuffixes.begin, group + kItemSuffixes.end};
}

KeyRange PositionsOfItem(const KeyCodec& codec, std::string_view name) {
  const Position position = codec.PositionOf(name);
  return {std::string(position.bytes()), After(position.bytes())};
}

// The first slice s with floor(s * total / 64) >= segment.
std::string StartOfSegment(std::uint32_t segment, std::uint32_t total) {
  return {static_cast<char>((segment * kSlices + total - 1) / total)};
}

// Returns whether the constraint was of use.
bool Narrow(const KeyCodec& codec, ScanPlan& plan, const expr::Constraint& constraint) {
  const auto is_text = [](const Value& value) { return value.type() == Value::Type::kString; };
  const auto attribute = FindSystemAttribute(constraint.attribute);
  const bool on_suffix = attribute == SystemAttribute::kSortingKey;
  const bool on_position =
      constraint.test == Test::kOneOf &&
      (attribute == SystemAttribute::kShardingKey || attribute == SystemAttribute::kName);
  if (!(on_suffix || on_position) || !std::ranges::all_of(constraint.values, is_text)) return false;

  Ranges allowed;
  for (const Value& value : constraint.values) {
    const std::string_view text = value.bytes();
    if (on_suffix) {
      allowed.push_back(SuffixesWhere(codec, constraint.test, text));
    } else if (attribute == SystemAttribute::kName) {
      allowed.push_back(PositionsOfItem(codec, text));
    } else if (codec.IsShardingKey(text)) {
      allowed.push_back(PositionsOfGroup(codec, text));
    }
  }
  Intersect(on_suffix ? plan.suffixes : plan.positions, Normalized(std::move(allowed)));
  plan.names_groups |= on_position;
  return true;
}

// Lets the cursors of named groups start and stop at the wanted suffixes by themselves.
void TrimToSuffixes(ScanPlan& plan) {
  for (KeyRange& range : plan.positions) {
    const std::string group(GroupOfPosition(range.begin));
    range.begin = std::max(range.begin, group + plan.suffixes.front().begin);
    range.end = std::min(range.end, group + plan.suffixes.back().end);
  }
  std::erase_if(plan.positions, [](const KeyRange& range) { return range.empty(); });
}

}  // namespace

ScanPlan PlanRange(KeyRange positions) {
  return {.positions = Normalized({std::move(positions)}), .suffixes = {kItemSuffixes}};
}

Result<ScanPlan> PlanScan(const KeyCodec& codec, const ScanSpec& spec) {
  SHEAF_ASSIGN(const std::string region_start, ParseBoundary(spec.region_start));
  SHEAF_ASSIGN(const std::string region_end, ParseBoundary(spec.region_end));
  KeyRange bounds{std::max(StartOfSegment(spec.segment, spec.total_segments), region_start),
                  StartOfSegment(spec.segment + 1, spec.total_segments)};
  if (!region_end.empty()) bounds.end = std::min(bounds.end, region_end);
  ScanPlan plan = PlanRange(std::move(bounds));

  if (spec.sharding_key) {
    Intersect(plan.positions, {PositionsOfGroup(codec, *spec.sharding_key)});
    plan.suffixes =
        Normalized(codec.SuffixesBelow(*spec.sharding_key, spec.sort_start, spec.sort_end));
    plan.names_groups = true;
  }
  if (spec.filter != nullptr && !spec.filter->empty()) {
    int used = 0;
    for (const expr::Constraint& constraint : spec.filter->Constraints()) {
      if (Narrow(codec, plan, constraint) && ++used == kMostConstraints) break;
    }
    const std::string_view group_key[] = {NameOf(SystemAttribute::kShardingKey)};
    plan.group_terms = spec.filter->TermsOn(group_key);
  }
  if (plan.suffixes.empty()) plan.positions.clear();
  if (plan.names_groups) TrimToSuffixes(plan);
  return plan;
}

}  // namespace sheaf::store

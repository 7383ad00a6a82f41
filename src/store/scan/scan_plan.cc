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
    a->end < b->end ? void(++a) : void(++b);
  }
  ranges = std::move(both);
}

std::string Sorted(std::string_view sorting_key) {
  return std::string(1, kSorted).append(sorting_key);
}

// The lowest suffix with this sorting key. A bare name has the empty one.
std::string From(std::string_view sorting_key) {
  return sorting_key.empty() ? kItemSuffixes.begin : Sorted(sorting_key);
}

KeyRange SuffixesWhere(Test test, std::string_view key) {
  switch (test) {
    case Test::kOneOf: return {From(key), After(Sorted(key))};
    case Test::kLess: return {kItemSuffixes.begin, From(key)};
    case Test::kLessOrEqual: return {kItemSuffixes.begin, After(Sorted(key))};
    case Test::kGreater: return {After(Sorted(key)), kItemSuffixes.end};
    case Test::kGreaterOrEqual: return {From(key), kItemSuffixes.end};
    case Test::kStartsWith: return {From(key), KeyRange::Prefixed(Sorted(key)).end};
  }
  return kItemSuffixes;
}

Ranges SuffixesOfRangeScan(const ScanSpec& spec) {
  const std::string_view key = *spec.sharding_key;
  if (key.find('.') == std::string_view::npos) {
    return Normalized({{From(spec.sort_start),
                        spec.sort_end.empty() ? kItemSuffixes.end : Sorted(spec.sort_end)}});
  }
  // The rest of the key starts the sorting key, and the bounds apply to what follows it.
  const std::string itself = Sorted(SortingKeyOf(key));
  const std::string stem = itself + '.';
  Ranges ranges = {{stem + std::string(spec.sort_start),
                    spec.sort_end.empty() ? AfterGroup(stem) : stem + std::string(spec.sort_end)}};
  if (spec.sort_start.empty()) ranges.push_back({itself, After(itself)});
  return Normalized(std::move(ranges));
}

KeyRange PositionsOfGroup(std::string_view group) {
  const std::string position = PositionOfGroup(group);
  return {position + kItemSuffixes.begin, position + kItemSuffixes.end};
}

KeyRange PositionsOfItem(std::string_view name) {
  std::string position(1, SliceOf(ShardingKeyOf(name)));
  AppendOrderKey(position, name);
  return {position, After(position)};
}

// The first slice s with floor(s * total / 64) >= segment.
std::string StartOfSegment(std::uint32_t segment, std::uint32_t total) {
  return {static_cast<char>((segment * kSlices + total - 1) / total)};
}

// Returns whether the constraint was of use.
bool Narrow(ScanPlan& plan, const expr::Constraint& constraint) {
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
      allowed.push_back(SuffixesWhere(constraint.test, text));
    } else if (attribute == SystemAttribute::kName) {
      allowed.push_back(PositionsOfItem(text));
    } else if (text == ShardingKeyOf(text)) {
      allowed.push_back(PositionsOfGroup(text));
    }
  }
  Intersect(on_suffix ? plan.suffixes : plan.positions, Normalized(std::move(allowed)));
  plan.names_groups |= on_position;
  return true;
}

// Lets the cursors of named groups start and stop at the wanted suffixes by themselves.
void TrimToSuffixes(ScanPlan& plan) {
  for (KeyRange& range : plan.positions) {
    const std::string group = range.begin.substr(0, range.begin.find(engine::kGroupEnd, 1) + 1);
    range.begin = std::max(range.begin, group + plan.suffixes.front().begin);
    range.end = std::min(range.end, group + plan.suffixes.back().end);
  }
  std::erase_if(plan.positions, [](const KeyRange& range) { return range.empty(); });
}

}  // namespace

ScanPlan PlanRange(KeyRange positions) {
  return {.positions = Normalized({std::move(positions)}), .suffixes = {kItemSuffixes}};
}

Result<ScanPlan> PlanScan(const ScanSpec& spec) {
  SHEAF_ASSIGN(const std::string region_start, ParseBoundary(spec.region_start));
  SHEAF_ASSIGN(const std::string region_end, ParseBoundary(spec.region_end));
  KeyRange stretch{std::max(StartOfSegment(spec.segment, spec.total_segments), region_start),
                   StartOfSegment(spec.segment + 1, spec.total_segments)};
  if (!region_end.empty()) stretch.end = std::min(stretch.end, region_end);
  ScanPlan plan = PlanRange(std::move(stretch));

  if (spec.sharding_key) {
    Intersect(plan.positions, {PositionsOfGroup(ShardingKeyOf(*spec.sharding_key))});
    plan.suffixes = SuffixesOfRangeScan(spec);
    plan.names_groups = true;
  }
  if (spec.filter != nullptr && !spec.filter->empty()) {
    int used = 0;
    for (const expr::Constraint& constraint : spec.filter->Constraints()) {
      if (Narrow(plan, constraint) && ++used == kMostConstraints) break;
    }
    const std::string_view group_key[] = {NameOf(SystemAttribute::kShardingKey)};
    plan.group_terms = spec.filter->TermsOn(group_key);
  }
  if (plan.suffixes.empty()) plan.positions.clear();
  if (plan.names_groups) TrimToSuffixes(plan);
  return plan;
}

}  // namespace sheaf::store

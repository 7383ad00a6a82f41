#include "store/scan/scan_plan.h"

#include <algorithm>

#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

using engine::KeyRange;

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

// The first slice s with floor(s * total / 64) >= segment.
std::string StartOfSegment(std::uint32_t segment, std::uint32_t total) {
  return {static_cast<char>((segment * kSlices + total - 1) / total)};
}

// Returns whether the constraint was of use.
bool Narrow(const KeyCodec& codec, ScanPlan& plan, const expr::Constraint& constraint) {
  if (std::optional<Ranges> suffixes = SuffixesAllowedBy(codec.rule(), constraint)) {
    Intersect(plan.suffixes, Normalized(*std::move(suffixes)));
    return true;
  }
  std::optional<Ranges> positions = PositionsAllowedBy(codec, constraint);
  if (!positions) return false;
  Intersect(plan.positions, Normalized(*std::move(positions)));
  plan.names_groups = true;
  return true;
}

Result<std::string_view> TextOfBound(const std::optional<Value>& bound) {
  if (!bound) return std::string_view();
  if (bound->type() == Value::Type::kString) return bound->bytes();
  return Invalid(
      "a named table orders its items as text, and the bound is of type {}; give it as text, "
      "filter "
      "by the column, or use a declared table",
      TypeName(bound->type()));
}

Status NarrowToKey(const KeyCodec& codec, const ScanSpec& spec, ScanPlan& plan) {
  const Value& key = *spec.sharding_key;
  SHEAF_ASSIGN(const std::string label, codec.LabelOfShardingKey(key));
  Intersect(plan.positions, {PositionsOfGroup(label)});
  plan.names_groups = true;
  if (codec.rule().is_declared()) {
    SHEAF_ASSIGN(plan.suffixes, SuffixesBetweenKeys(codec.rule(), spec.sort_start, spec.sort_end));
  } else {
    SHEAF_ASSIGN(std::string text, codec.SpellShardingKey(key));
    if (spec.key_may_end_in_period && text.ends_with(kKeySeparator)) text.pop_back();
    SHEAF_ASSIGN(const std::string_view start, TextOfBound(spec.sort_start));
    SHEAF_ASSIGN(const std::string_view end, TextOfBound(spec.sort_end));
    plan.suffixes = SuffixesBelowName(text, start, end);
    plan.key_bytes = text.size();
  }
  plan.suffixes = Normalized(std::move(plan.suffixes));
  return {};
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

KeyRange ScanPlan::BoundsIn(std::uint64_t table) const {
  const std::string prefix = Prefix(Space::kItems, table);
  return {prefix + positions.front().begin, prefix + positions.back().end};
}

ScanPlan PlanRange(KeyRange positions) {
  return {.positions = Normalized({std::move(positions)}), .suffixes = {kItemSuffixes}};
}

ScanPlan PlanGroups(const std::set<std::string>& labels) {
  Ranges positions(labels.size());
  std::ranges::transform(labels, positions.begin(), PositionsOfGroup);
  return {.positions = Normalized(std::move(positions)),
          .suffixes = {kItemSuffixes},
          .names_groups = true};
}

Result<ScanPlan> PlanScan(const KeyCodec& codec, const ScanSpec& spec) {
  SHEAF_ASSIGN(const std::string region_start, ParseBoundary(spec.region_start));
  SHEAF_ASSIGN(const std::string region_end, ParseBoundary(spec.region_end));
  KeyRange bounds{std::max(StartOfSegment(spec.segment, spec.total_segments), region_start),
                  StartOfSegment(spec.segment + 1, spec.total_segments)};
  if (!region_end.empty()) bounds.end = std::min(bounds.end, region_end);
  ScanPlan plan = PlanRange(std::move(bounds));

  if (spec.sharding_key) SHEAF_TRY(NarrowToKey(codec, spec, plan));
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

#include "store/scan/ordered_runs.h"

#include <algorithm>
#include <set>

#include "store/index/entries.h"
#include "store/scan/scan_plan.h"

namespace sheaf::store {
namespace {

// The first byte of every place.
constexpr char kBeforeValues = 0;
constexpr char kAmongValues = 1;
constexpr char kAfterValues = 2;

// A scan in reverse comes last to what lies before all values.
char PlaceOfMissing(const OrderedScan& scan) {
  return scan.reverse && scan.missing_last ? kBeforeValues : kAfterValues;
}

std::string LeadOfPart(const OrderedScan& scan, std::string_view part) {
  return part.starts_with(kMissingPart) ? std::string(1, PlaceOfMissing(scan))
                                        : kAmongValues + std::string(part);
}

void AddUnlessEmpty(OrderedRun run, std::vector<OrderedRun>& runs) {
  if (!run.keys.empty()) runs.push_back(std::move(run));
}

// Goes through each choice of the values that a seek allows in one directory.
class IndexRuns {
 public:
  IndexRuns(const OrderedScan& scan, const Table& table, std::vector<OrderedRun>& runs)
      : scan_(scan),
        seek_(*scan.seek),
        table_(table),
        runs_(runs),
        order_place_(seek_.PlaceInOrder(scan.order_by)) {}

  Status Add() {
    if (!seek_.index->is_local()) return Choose(0, "", "");
    std::set<std::string> labels;
    for (const std::string& key : scan_.sharding_keys) {
      SHEAF_ASSIGN(std::string label, table_.codec().LabelOfShardingKey(Value::String(key)));
      if (labels.insert(label).second) SHEAF_TRY(Choose(0, std::move(label), ""));
    }
    return {};
  }

 private:
  // `start` is what the columns before `place` make of an entry's key, and `lead` of its place.
  Status Choose(std::size_t place, std::string start, std::string lead) {
    const IndexDef& index = *seek_.index;
    if (place == index.key.size()) {
      const std::string key = std::move(start);
      SetIndexGroup(start, table_.id, index.id, key, index.is_local());
    }
    const PartitionValue* const fixed =
        place < seek_.column_count()
            ? FixedValue(table_.definition.key_rule(), seek_.ColumnAt(place))
            : nullptr;
    if (fixed != nullptr && place == order_place_) {
      std::string part;
      AppendIndexPart(part, fixed->value);
      lead = LeadOfPart(scan_, part);
    }
    if (place == seek_.parts.size())
      return AddRanges(start, std::move(lead), fixed == nullptr ? seek_.bounds : std::nullopt);
    if (fixed != nullptr) return Choose(place + 1, std::move(start), std::move(lead));
    for (const std::string& part : seek_.parts[place]) {
      SHEAF_TRY(
          Choose(place + 1, start + part, place == order_place_ ? LeadOfPart(scan_, part) : lead));
    }
    return {};
  }

  Status AddRanges(const std::string& start, std::string lead,
                   const std::optional<engine::KeyRange>& bounds) {
    engine::KeyRange keys = bounds ? engine::KeyRange{start + bounds->begin, start + bounds->end}
                                   : engine::KeyRange{start, AfterParts(start)};
    if (order_place_ && lead.empty()) {
      lead = kAmongValues;
      if (!bounds && PlaceOfMissing(scan_) == kBeforeValues) {
        runs_.push_back({&table_, {start + kMissingPart, keys.end}, start.size(), {kBeforeValues}});
        keys.end = start + kMissingPart;
      }
    }
    AddUnlessEmpty(
        {&table_, std::move(keys), order_place_ ? start.size() : kTableBytes, std::move(lead)},
        runs_);
    return {};
  }

  const OrderedScan& scan_;
  const IndexSeek& seek_;
  const Table& table_;
  std::vector<OrderedRun>& runs_;
  const std::optional<std::size_t> order_place_;
};

Status AddRunsOfKey(const OrderedScan& scan, const Table& table,
                    const expr::Condition& sorting_terms, const std::string& key,
                    std::vector<OrderedRun>& runs) {
  const KeyCodec codec = table.codec();
  const bool is_declared = codec.rule().is_declared();
  ScanSpec spec{.filter = &sorting_terms, .sharding_key = Value::String(key)};
  if (!scan.sort_start.empty()) spec.sort_start = Value::String(scan.sort_start);
  if (!scan.sort_end.empty()) spec.sort_end = Value::String(scan.sort_end);
  SHEAF_ASSIGN(const ScanPlan plan, PlanScan(codec, spec));
  if (plan.positions.empty()) return {};

  const engine::KeyRange bounds = plan.BoundsIn(table.id);
  std::string start = std::string(engine::GroupOf(bounds.begin)) + static_cast<char>(kSorted);
  const std::optional<std::string_view> rest_of_key =
      is_declared ? std::nullopt : SplitName(key).sorting_key;
  if (rest_of_key) start += JoinName(*rest_of_key, "");
  const std::size_t key_bytes = is_declared ? 0 : key.size();
  AddUnlessEmpty({&table,
                  {std::max(bounds.begin, start), std::min(bounds.end, AfterParts(start))},
                  start.size(),
                  {kAmongValues},
                  key_bytes},
                 runs);
  if (!is_declared && !rest_of_key) {
    const ItemKey bare = codec.KeyOf(key);
    runs.push_back({&table,
                    {std::string(bare.bytes()), After(bare.bytes())},
                    kTableBytes,
                    {PlaceOfMissing(scan)},
                    key_bytes});
  }
  return {};
}

}  // namespace

Status AddOrderedRuns(const OrderedScan& scan, const Table& table, std::vector<OrderedRun>& runs) {
  if (scan.seek != nullptr) return IndexRuns(scan, table, runs).Add();
  const KeyRule& rule = table.definition.key_rule();
  const std::string_view sorting_key[] = {rule.sorting_key.name};
  const expr::Condition terms = rule.is_declared() && scan.filter != nullptr
                                    ? scan.filter->TermsOn(sorting_key)
                                    : expr::Condition();
  for (const std::string& key : scan.sharding_keys)
    SHEAF_TRY(AddRunsOfKey(scan, table, terms, key, runs));
  return {};
}

}  // namespace sheaf::store

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "store/index/entries.h"
#include "store/scan/ordered_scan.h"
#include "table/plan/planners.h"

namespace sheaf::table {
namespace {

using store::IndexDef;
using store::IndexSeek;

class IndexPlanner {
 public:
  explicit IndexPlanner(Plan& plan)
      : plan_(plan),
        spec_(plan.spec),
        rule_(*plan.rule),
        terms_(spec_.filter != nullptr ? spec_.filter->Constraints()
                                       : std::vector<expr::Constraint>()) {}

  Status Choose() && {
    const bool is_ordered = !spec_.order_by.empty();
    if (is_ordered && SortingKeyGivesOrder() && spec_.index.value_or(0) == 0) return {};
    std::optional<IndexSeek> best;
    for (const IndexDef& index : indexes()) {
      if (index.state != IndexDef::State::kReady || index.lacks_items ||
          spec_.index.value_or(index.id) != index.id)
        continue;
      std::optional<IndexSeek> seek = SeekIn(index);
      if (!seek || (!is_ordered && !spec_.index && !BeatsKeys(*seek))) continue;
      if (!best || Rank(*seek) > Rank(*best)) best = std::move(seek);
    }
    if (!best && spec_.index.value_or(0) != 0) return store::IndexGone();
    if (!best) return is_ordered ? RefuseOrder() : Status();
    plan_.access = Access::kIndex;
    if (!best->index->is_local()) plan_.keys.clear();
    plan_.seek = std::move(best);
    return {};
  }

 private:
  std::span<const IndexDef> indexes() const {
    return plan_.indexes != nullptr ? std::span<const IndexDef>(*plan_.indexes)
                                    : std::span<const IndexDef>();
  }

  bool IsConstrained(std::string_view column) const {
    return std::ranges::count(terms_, column, &expr::Constraint::attribute) != 0;
  }

  bool IsPartitionColumn(std::string_view column) const {
    return std::ranges::count(rule_.partition_by, column, &store::KeyColumn::name) != 0;
  }

  // A named table's names are in text order, which is not the order of any other type.
  bool SortingKeyGivesOrder() const {
    return plan_.scans_whole_keys && spec_.order_by == rule_.sorting_key.name &&
           (rule_.is_declared() || rule_.sorting_key.type == FieldType::kString);
  }

  // Nullopt unless the index holds every matching row, in any order that is asked for.
  std::optional<IndexSeek> SeekIn(const IndexDef& index) const {
    if (index.is_local() && plan_.access != Access::kRangeScan) return std::nullopt;
    std::optional<IndexSeek> seek = IndexSeek::For(index, terms_);
    if (!seek || (!spec_.order_by.empty() && !seek->PlaceInOrder(spec_.order_by)))
      return std::nullopt;
    std::size_t ranges = index.is_local() ? plan_.keys.size() : 1;
    for (const auto& parts : seek->parts) ranges *= parts.size();
    return ranges <= limits::kIndexRanges ? seek : std::nullopt;
  }

  static bool FindsOneRowPerValue(const IndexSeek& seek) {
    return seek.index->is_unique && seek.parts.size() == seek.column_count();
  }

  // How many columns narrow it, besides those by which any plan skips partitions. A range counts
  // half.
  std::size_t Narrowness(const IndexSeek& seek) const {
    std::size_t halves = 0;
    for (std::size_t place = 0; place < seek.parts.size() + seek.bounds.has_value(); ++place) {
      if (!IsPartitionColumn(seek.ColumnAt(place))) halves += place < seek.parts.size() ? 2 : 1;
    }
    return halves;
  }

  // Whether it should read less than the plan by the table's own keys.
  bool BeatsKeys(const IndexSeek& seek) const {
    if (plan_.access == Access::kLookup || Narrowness(seek) == 0) return false;
    if (plan_.access == Access::kFullScan || FindsOneRowPerValue(seek)) return true;
    const bool is_within_keys =
        seek.index->is_local() ||
        (std::ranges::count(seek.index->key, rule_.key.name) != 0 && Narrowness(seek) > 2);
    return is_within_keys && !IsConstrained(rule_.sorting_key.name);
  }

  std::tuple<bool, std::size_t, bool> Rank(const IndexSeek& seek) const {
    const IndexDef& index = *seek.index;
    const bool covers = index.includes_all || (!index.include.empty() && plan_.attributes &&
                                               Covers(index, rule_, *plan_.attributes));
    return {FindsOneRowPerValue(seek), Narrowness(seek) + (index.is_local() ? 2 : 0), covers};
  }

  Failure RefuseOrder() const {
    const std::string column = Quote(spec_.order_by);
    for (const IndexDef& index : indexes()) {
      if (index.lacks_items || !SeekIn(index)) continue;
      if (index.state == IndexDef::State::kReady) {
        return Invalid("only the index {} gives the order of {}, and the query uses none; let it",
                       Quote(index.name), column);
      }
      return Invalid("the index {} would give the order of {}, but {}", Quote(index.name), column,
                     index.is_kept() ? "it is still building; wait until it is ready"
                                     : "its build has failed; create it again");
    }
    std::vector<std::string> key;
    for (const auto& [attribute, test, values] : terms_) {
      if (plan_.access != Access::kRangeScan && test == expr::Constraint::Test::kOneOf &&
          attribute != spec_.order_by && !FindSystemAttribute(attribute) &&
          key.size() < limits::kIndexKeyColumns && std::ranges::count(key, Quote(attribute)) == 0) {
        key.push_back(Quote(attribute));
      }
    }
    if (plan_.access == Access::kRangeScan) {
      return Invalid(
          "no key or index gives these rows in order of {0}; create a local index, with the "
          "SortingKey {0} and no Key",
          column);
    }
    if (key.empty()) {
      return Invalid(
          "rows have an order only within the values of a key; filter a column with == or IN, and "
          "create an index with that column as its Key and the SortingKey {}",
          column);
    }
    return Invalid(
        "no key or index gives these rows in order of {0}; create an index with the Key {1} and "
        "the SortingKey {0}",
        column, fmt::to_string(fmt::join(key, ", ")));
  }

  Plan& plan_;
  const QuerySpec& spec_;
  const store::KeyRule& rule_;
  const std::vector<expr::Constraint> terms_;
};

}  // namespace

Status PlanIndex(Plan& plan) { return IndexPlanner(plan).Choose(); }

}  // namespace sheaf::table

#include "table/plan/plan.h"

#include <algorithm>

#include "base/limits.h"
#include "store/catalog/directories.h"
#include "table/plan/planners.h"

namespace sheaf::table {

std::string_view NameOf(Access access) {
  constexpr std::string_view kNames[] = {"lookup", "range-scan", "full-scan", "index"};
  return kNames[static_cast<std::size_t>(access)];
}

bool RowsMayMove(const Plan& plan) {
  if (!plan.seek) return false;
  const auto is_fixed = [](const auto& parts) { return parts.size() <= 1; };
  return plan.seek->parts.size() < plan.seek->column_count() ||
         !std::ranges::all_of(plan.seek->parts, is_fixed);
}

Result<Plan> MakePlan(store::Session& session, const QuerySpec& spec) {
  if (spec.segment >= spec.total_segments || spec.total_segments > limits::kSegments) {
    return Invalid("there is no segment {} of {}; count from 0, with at most {} in all",
                   spec.segment, spec.total_segments, limits::kSegments);
  }
  if (!spec.sharding_keys.empty() && spec.total_segments != 1) {
    return Invalid("segments divide a full scan; leave out either them or the sharding keys");
  }
  SHEAF_ASSIGN(const store::Table table, store::FindTable(session, spec.table));
  Plan plan{spec, table.definition.keys};
  if (plan.rule == nullptr) plan.rule = std::make_shared<const store::KeyRule>();
  SHEAF_TRY(plan.rule->is_declared() ? PlanDeclaredTable(plan) : PlanNamedTable(plan));
  std::ranges::sort(plan.keys);
  plan.keys.erase(std::unique(plan.keys.begin(), plan.keys.end()), plan.keys.end());
  plan.indexes = table.definition.indexes;
  const bool may_read_index = plan.indexes != nullptr && spec.sharding_keys.empty() &&
                              spec.total_segments == 1 && !spec.as_stored;
  if (!may_read_index && spec.order_by.empty() && spec.index.value_or(0) == 0) return plan;
  plan.attributes = spec.attributes;
  if (plan.attributes && spec.filter != nullptr)
    std::ranges::copy(spec.filter->Names(), std::back_inserter(*plan.attributes));
  SHEAF_TRY(PlanIndex(plan));
  return plan;
}

}  // namespace sheaf::table

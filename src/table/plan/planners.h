#pragma once

#include "table/plan/plan.h"

// Each sets the access, the keys and the bounds of a plan that has its spec and its rule. Every
// plan reads a superset of the matching rows, and the reader applies the whole filter.
namespace sheaf::table {

Status PlanNamedTable(Plan& plan);
Status PlanDeclaredTable(Plan& plan);

// After one of those: reads an index instead, where that should be cheaper or alone gives the
// order.
Status PlanIndex(Plan& plan);

}  // namespace sheaf::table

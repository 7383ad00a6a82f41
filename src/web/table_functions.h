#pragma once

#include "web/call.h"

// The functions that treat a directory as a table; docs/tables.md describes them.
namespace sheaf::web {

Status GetSchema(Call& call);
Status SetSchema(Call& call);
Status MergeSchema(Call& call);
Status InferSchema(Call& call);

Status WriteRows(Call& call);

Status Query(Call& call);
Status PlanQuery(Call& call);

}  // namespace sheaf::web

#pragma once

#include "expr/core/op.h"
#include "expr/core/workspace.h"

namespace sheaf::expr {

// Each replaces its first operand with the result.
bool ApplyUnary(Workspace& workspace, Op op, Operand& operand);
bool ApplyBinary(Workspace& workspace, Op op, Operand& left, const Operand& right);

// Makes `out` the decimal, or records its error as the fault.
bool SetDecimal(Workspace& workspace, const Result<Decimal>& result, Operand& out);

}  // namespace sheaf::expr

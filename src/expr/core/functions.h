#pragma once

#include <span>

#include "expr/core/op.h"
#include "expr/core/workspace.h"

namespace sheaf::expr {

inline constexpr std::size_t kMostArguments = 3;

// Calls one of the functions that take the values of all their arguments: kStarts and those after.
// `out` is none of the arguments.
bool CallFunction(Workspace& workspace, Op function, std::span<const Operand> arguments,
                  Operand& out);

// Records that `function` does not take arguments of these types.
bool WrongArguments(Workspace& workspace, Op function, std::span<const Operand> arguments);

}  // namespace sheaf::expr

#pragma once

#include <memory>
#include <string_view>

#include "expr/core/program.h"
#include "expr/expression.h"

namespace sheaf::expr {

enum class Grammar { kCondition, kUpdate };

// Replaces `program`, which may be null, with the parse of `text`. After an empty text or an error
// it is empty or null.
Status Parse(Grammar grammar, std::string_view text, Bindings bindings, Effort effort,
             std::unique_ptr<Program>& program);

}  // namespace sheaf::expr

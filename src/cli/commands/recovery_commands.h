#pragma once

#include <vector>

#include "cli/framework/command.h"

namespace sheaf::cli {

// The subcommands of `sheaf table` that copy a table, bring one back, and delete rows.
std::vector<Command> RecoveryCommands();

}  // namespace sheaf::cli

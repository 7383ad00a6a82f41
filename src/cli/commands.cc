#include "cli/commands.h"

namespace sheaf::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  return commands;
}

}  // namespace sheaf::cli

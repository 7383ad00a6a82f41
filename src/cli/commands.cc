#include "cli/commands.h"

namespace sheaf::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  commands.insert(commands.end(),
                  {PutCommand(), GetCommand(), UpdateCommand(), ScanCommand(), TransactCommand()});
  commands.insert(commands.end(),
                  {LsCommand(), CatCommand(), CpCommand(), MvCommand(), RmCommand()});
  commands.insert(commands.end(), {ContainerCommand(), ExpiryCommand(), RegionsCommand()});
  return commands;
}

}  // namespace sheaf::cli

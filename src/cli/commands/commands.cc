#include "cli/commands/commands.h"

#include "cli/commands/serve.h"

namespace sheaf::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands = {ServeCommand(), KeyCommand()};
  commands.insert(commands.end(), {TableCommand(), TablesCommand(), IndexCommand()});
  commands.insert(commands.end(), {ImportCommand(), QueryCommand(), SchemaCommand()});
  commands.insert(commands.end(),
                  {PutCommand(), GetCommand(), UpdateCommand(), ScanCommand(), TransactCommand()});
  commands.push_back(StreamCommand());
  commands.insert(commands.end(), {FeedCommand(), ChangesCommand()});
  commands.insert(commands.end(), {LsCommand(), CatCommand(), CpCommand(), MvCommand(), RmCommand(),
                                   MountCommand()});
  commands.insert(commands.end(), {ContainerCommand(), ExpiryCommand(), RegionsCommand()});
  commands.insert(commands.end(),
                  {BackupCommand(), RestoreCommand(), VerifyCommand(), CheckCommand()});
  return commands;
}

}  // namespace sheaf::cli

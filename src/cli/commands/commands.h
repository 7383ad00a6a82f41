#pragma once

#include <vector>

#include "cli/framework/command.h"

namespace sheaf::cli {

// Every command of `sheaf`, in the order that help lists them.
std::vector<Command> AllCommands();

// item_commands.cc
Command PutCommand();
Command GetCommand();
Command UpdateCommand();
Command ScanCommand();

// key_commands.cc
Command KeyCommand();

// stream_command.cc
Command StreamCommand();

// transact_command.cc
Command TransactCommand();

// path_commands.cc
Command ContainerCommand();
Command LsCommand();
Command MvCommand();
Command RmCommand();

// copy_commands.cc
Command CatCommand();
Command CpCommand();

// mount_command.cc
Command MountCommand();

// definition_commands.cc
Command TableCommand();
Command TablesCommand();

// index_command.cc
Command IndexCommand();

// table_commands.cc
Command ExpiryCommand();
Command RegionsCommand();

// change_commands.cc
Command ChangesCommand();
Command FeedCommand();

// backup_commands.cc
Command BackupCommand();
Command RestoreCommand();
Command VerifyCommand();

// check_command.cc
Command CheckCommand();

// import_command.cc, query_command.cc and schema_command.cc
Command ImportCommand();
Command QueryCommand();
Command SchemaCommand();

}  // namespace sheaf::cli

#include "cli/commands/commands.h"

int main(int argc, char** argv) {
  return sheaf::cli::RunCommandLine(sheaf::cli::AllCommands(), argc, argv);
}

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/command.h"

// What a command's declaration says, for the parser, --help, the man page and completion alike.
namespace sheaf::cli {

// The parts of Argument::spelling.
struct Spelling {
  explicit Spelling(const Argument& argument);

  // The long name of a flag, or the name of a positional.
  std::string name() const { return names.substr(names.rfind(',') + 1); }

  std::string names;  // "-n,--limit" or "PATH".
  std::string value;  // "N"; empty for a positional, and for a flag that takes none.
  bool is_flag = false;
  bool is_required = false;
  bool is_list = false;
};

// The argument's help, with its default.
std::string HelpOf(const Argument& argument);

// As a user would write it: "64MiB".
std::string SizeText(std::uint64_t bytes);

// The command that the first of `words` name below `root`, and how many words that took.
struct NamedCommand {
  const Command& command;
  std::size_t words = 0;
};
NamedCommand FindCommand(const Command& root, std::span<const std::string> words);

// The page sheaf(1), in roff.
std::string ManPage(const Command& root);

// What the last of `words` may grow into: a line for each, with a tab before its description.
// Empty where a shell should offer its files.
std::string Completions(const Command& root, std::span<const std::string> words);

}  // namespace sheaf::cli

#include "cli/framework/usage.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::cli {
namespace {

struct DefaultText {
  std::string operator()(std::string* text) const { return *text; }
  std::string operator()(std::int64_t* number) const {
    return *number == 0 ? "" : std::to_string(*number);
  }
  std::string operator()(ByteSize* size) const {
    return size->bytes == 0 ? "" : SizeText(size->bytes);
  }
  std::string operator()(const void* /*other*/) const { return ""; }
};

}  // namespace

Spelling::Spelling(const Argument& argument)
    : is_flag(argument.spelling.starts_with('-')),
      is_required(!is_flag && !argument.spelling.starts_with('[')),
      is_list(std::holds_alternative<std::vector<std::string>*>(argument.target)) {
  std::string_view rest = argument.spelling;
  if (!is_flag && !is_required) rest = rest.substr(1, rest.size() - 2);
  names = TakeUntil(rest, ' ');
  value = rest;
}

std::string HelpOf(const Argument& argument) {
  const std::string text = std::visit(DefaultText(), argument.target);
  if (text.empty() || argument.help.find("by default") != std::string::npos) return argument.help;
  return fmt::format("{} (default: {})", argument.help, text);
}

std::string SizeText(std::uint64_t bytes) {
  constexpr std::string_view kUnits[] = {"", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1024;
  return fmt::format("{}{}", bytes, kUnits[unit]);
}

NamedCommand FindCommand(const Command& root, std::span<const std::string> words) {
  const Command* command = &root;
  std::size_t used = 0;
  for (; used < words.size(); ++used) {
    const auto below = std::ranges::find(command->subcommands, words[used], &Command::name);
    if (below == command->subcommands.end()) break;
    command = &*below;
  }
  return {*command, used};
}

std::string Completions(const Command& root, std::span<const std::string> words) {
  if (words.empty()) return "";
  const std::span<const std::string> before = words.first(words.size() - 1);
  const auto [command, used] = FindCommand(root, before);
  std::string lines;
  const auto offer = [&](std::string_view word, std::string_view description) {
    if (word.starts_with(words.back())) lines += fmt::format("{}\t{}\n", word, description);
  };
  if (words.back().starts_with('-')) {
    for (const Argument& argument : command.arguments) {
      if (const Spelling spelling(argument); spelling.is_flag)
        offer(spelling.name(), argument.help);
    }
    offer("--help", "Print the help");
  } else if (used == before.size()) {
    for (const Command& subcommand : command.subcommands) {
      offer(subcommand.name, subcommand.summary);
    }
  }
  return lines;
}

}  // namespace sheaf::cli

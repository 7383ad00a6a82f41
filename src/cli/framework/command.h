#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"

// How a command declares itself, free of the parser's slow header:
//
//   Command GreetCommand() {
//     auto options = std::make_shared<GreetOptions>();
//     return {.name = "greet",
//             .summary = "Say hello",
//             .examples = {"sheaf greet ann --times 3"},
//             .arguments = {{"NAME", &options->name, "Whom to greet"},
//                           {"--times N", &options->times, "How often", {.min = 1}}},
//             .run = [options] { return Greet(*options); }};
//   }
namespace sheaf::cli {

// Written as 4096, 64MiB or 1GB. KiB, MiB, GiB and TiB, or K, M, G and T, are powers of 1024.
struct ByteSize {
  std::uint64_t bytes = 0;
};

// Inclusive bounds on an integer or a size.
struct Bounds {
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
};

struct Argument {
  // "PATH" is a required positional, and "[PATH]" an optional one. "--limit N" is a flag with a
  // value, and "-r,--recursive" one without, for a bool.
  std::string spelling;
  // Left as it is if the argument is not given; help shows that default, unless it is empty or 0,
  // or `help` has its own words "by default".
  // A list takes the remaining positionals, or one value each time its flag is given.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*,
               std::int64_t*, std::optional<std::int64_t>*, ByteSize*>
      target;
  std::string help;
  Bounds bounds;
};

struct Command {
  std::string name;
  // One line, without a period.
  std::string summary;
  // Shown below the arguments, with the line breaks it has.
  std::string details;
  std::vector<std::string> examples;
  std::vector<Argument> arguments;
  // Owns what the arguments point to. An error's detail is printed, and the exit status is not 0.
  std::function<Status()> run;
  // Whether kInvalidArgument from `run` means a wrong command line, and gets that exit status.
  bool invalid_means_usage = false;
  // In place of `arguments` and `run`.
  std::vector<Command> subcommands;
};

// Parses the command line and runs the command it names. Returns the process's exit status.
int RunCommandLine(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace sheaf::cli

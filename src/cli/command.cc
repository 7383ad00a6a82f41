#include "cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <span>

#include "base/text.h"
#include "cli/terminal.h"

namespace sheaf::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;
constexpr int kMissing = 3;
constexpr int kGuardFailed = 4;

constexpr const char* kOverview =
    R"(Paths look like CONTAINER/TABLE/KEY. A new store has the containers bigdata, users and projects.
Commands reach the server at V3IO_API (default http://127.0.0.1:8081) with the key V3IO_ACCESS_KEY.

Examples:
  sheaf serve &
  sheaf put bigdata/trips/ann.1 '{"city": "Oslo", "km": 12.5}'
  sheaf scan bigdata/trips --filter 'km > 10'
  sheaf scan --help)";

int ExitStatus(Code code) {
  switch (code) {
    case Code::kNotFound:
    case Code::kContainerNotFound: return kMissing;
    case Code::kConditionFailed:
    case Code::kItemExists:
    case Code::kStaleToken: return kGuardFailed;
    default: return kFailed;
  }
}

// A MongoDB URI in the wrong place comes back in the message, and must not bring its password.
void Complain(std::string message) {
  const std::size_t scheme = std::min(message.find("mongodb://"), message.find("mongodb+srv://"));
  if (const std::size_t at = message.rfind('@'); scheme < at && at != std::string::npos) {
    const std::size_t user = message.find("//", scheme) + 2;
    message.replace(user, at - user, "...");
  }
  std::fputs(fmt::format("sheaf: {}\n", Harmless(message)).c_str(), stderr);
}

std::string SizeText(std::uint64_t bytes) {
  constexpr std::string_view kUnits[] = {"", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1024;
  return fmt::format("{}{}", bytes, kUnits[unit]);
}

// Stores the words given for one argument in its target. CLI11's own conversions are not used for
// integers: they read 010 as octal and let an overflow through.
struct Assign {
  void operator()(bool* target) const { *target = true; }
  void operator()(std::string* target) const { *target = words.front(); }
  void operator()(std::optional<std::string>* target) const { *target = words.front(); }
  void operator()(std::vector<std::string>* target) const { *target = words; }
  void operator()(std::int64_t* target) const { *target = Integer(); }
  void operator()(std::optional<std::int64_t>* target) const { *target = Integer(); }

  void operator()(ByteSize* target) const {
    static const std::map<std::string, std::int64_t> units = {{"", 1},
                                                              {"b", 1},
                                                              {"k", 1LL << 10},
                                                              {"kib", 1LL << 10},
                                                              {"kb", 1'000},
                                                              {"m", 1LL << 20},
                                                              {"mib", 1LL << 20},
                                                              {"mb", 1'000'000},
                                                              {"g", 1LL << 30},
                                                              {"gib", 1LL << 30},
                                                              {"gb", 1'000'000'000},
                                                              {"t", 1LL << 40},
                                                              {"tib", 1LL << 40},
                                                              {"tb", 1'000'000'000'000}};
    const std::string_view word = words.front();
    const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    const std::optional<std::int64_t> count = ParseInt(word.substr(0, digits));
    const auto unit = units.find(CLI::detail::to_lower(std::string(Trim(word.substr(digits)))));
    if (!count || unit == units.end()) Refuse("a size such as 4096, 64MiB or 2GiB");
    if (*count > bounds.max / unit->second) Refuse("at most " + SizeText(bounds.max));
    if (*count * unit->second < bounds.min) Refuse("at least " + SizeText(bounds.min));
    target->bytes = *count * unit->second;
  }

  std::int64_t Integer() const {
    const std::optional<std::int64_t> number = ParseInt(words.front());
    if (!number) Refuse("a whole number");
    if (*number < bounds.min) Refuse(fmt::format("at least {}", bounds.min));
    if (*number > bounds.max) Refuse(fmt::format("at most {}", bounds.max));
    return *number;
  }

  [[noreturn]] void Refuse(const std::string& expected) const {
    throw CLI::ValidationError(
        fmt::format("{} must be {}, not {}", name, expected, Quote(words.front())));
  }

  const std::string& name;
  const Bounds& bounds;
  const std::vector<std::string>& words;
};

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

void Declare(CLI::App& app, const Argument& argument) {
  std::string_view value_name = argument.spelling;
  std::string name(TakeUntil(value_name, ' '));
  const bool is_flag = name.starts_with('-');
  const bool is_required = !is_flag && !name.starts_with('[');
  if (name.starts_with('[')) name = name.substr(1, name.size() - 2);

  std::string help = argument.help;
  if (const std::string text = std::visit(DefaultText(), argument.target); !text.empty()) {
    help += fmt::format(" (default: {})", text);
  }
  const auto assign = [&argument,
                       long_name = name.substr(name.rfind(',') + 1)](const CLI::results_t& words) {
    std::visit(Assign{long_name, argument.bounds, words}, argument.target);
    return true;
  };
  if (std::holds_alternative<bool*>(argument.target)) {
    app.add_flag_callback(
        name, [assign] { assign({}); }, help);
    return;
  }
  CLI::Option* option = app.add_option(name, CLI::callback_t(assign), help);
  option->type_name(std::string(value_name))->required(is_required);
  if (std::holds_alternative<std::vector<std::string>*>(argument.target)) {
    option->take_all();
    if (!is_flag) option->expected(1, -1)->allow_extra_args();
  }
}

// Once the command line is parsed, `chosen` is the command to run.
void Declare(CLI::App& parent, const Command& command, const Command*& chosen) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  std::string footer = command.details;
  if (!command.examples.empty()) footer += footer.empty() ? "Examples:" : "\n\nExamples:";
  for (const std::string& example : command.examples) footer += "\n  " + example;
  app.footer(footer);
  for (const Argument& argument : command.arguments) Declare(app, argument);
  for (const Command& subcommand : command.subcommands) Declare(app, subcommand, chosen);
  if (command.run) app.callback([&] { chosen = &command; });
}

// In the order that CLI11 wants. It would give `--flag=` the next word for a value, which turns
// `--from="$UNSET" --reverse` into something else, so that becomes `--flag` and an empty word.
std::vector<std::string> ReversedWords(std::span<const char* const> arguments) {
  std::vector<std::string> words;
  for (const std::string_view word : arguments) {
    const bool has_empty_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    words.emplace_back(word.substr(0, word.size() - has_empty_value));
    if (has_empty_value) words.emplace_back();
  }
  std::ranges::reverse(words);
  return words;
}

// "sheaf regions split": as far as the parser came.
std::string CommandWords(const CLI::App& app) {
  const std::vector<CLI::App*> below = app.get_subcommands();
  return below.empty() ? app.get_name() : app.get_name() + " " + CommandWords(*below.front());
}

}  // namespace

int RunCommandLine(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App app("Sheaf: a NoSQL table server with row groups, and its client", "sheaf");
  app.set_version_flag("--version", "sheaf " SHEAF_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1)->footer(kOverview);
  const Command* chosen = nullptr;
  for (const Command& command : commands) Declare(app, command, chosen);

  try {
    app.parse(ReversedWords({argv + 1, argv + argc}));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    Complain(fmt::format("{}; see `{} --help`", error.what(), CommandWords(app)));
    return kBadUsage;
  }
  if (chosen == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return kBadUsage;
  }
  const Status status = chosen->run();
  if (status) return 0;
  Complain(status.error().detail);
  return ExitStatus(status.error().code);
}

}  // namespace sheaf::cli

#include "cli/framework/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <span>

#include "base/text.h"
#include "cli/framework/io.h"
#include "cli/framework/usage.h"
#include "terminal/suggest.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;
constexpr int kMissing = 3;
constexpr int kGuardFailed = 4;

constexpr const char* kOverview =
    R"(Paths look like CONTAINER/TABLE/KEY. A new store has the containers bigdata, users and projects.
Commands reach the server at V3IO_API (default http://127.0.0.1:8081) with the key V3IO_ACCESS_KEY,
and over https trust the certificates in SHEAF_CA_FILE, or else the system's.
The exit status is 2 for bad usage, 3 if something is missing, 4 if a guard failed, and 1 for
any other failure.)";

int ExitStatus(Code code) {
  using enum Code;
  if (code == kNotFound || code == kContainerNotFound) return kMissing;
  if (code == kConditionFailed || code == kItemExists || code == kStaleToken) return kGuardFailed;
  return kFailed;
}

// A MongoDB URI in the wrong place comes back in the message, and must not bring its password.
void Complain(std::string message) {
  const std::size_t scheme = std::min(message.find("mongodb://"), message.find("mongodb+srv://"));
  if (const std::size_t at = message.rfind('@'); scheme < at && at != std::string::npos) {
    const std::size_t user = message.find("//", scheme) + 2;
    message.replace(user, at - user, "...");
  }
  std::fputs(fmt::format("sheaf: {}\n", terminal::EscapeControls(message)).c_str(), stderr);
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

void Declare(CLI::App& app, const Argument& argument) {
  const Spelling spelling(argument);
  const auto assign = [&argument, name = spelling.name()](const CLI::results_t& words) {
    std::visit(Assign{name, argument.bounds, words}, argument.target);
    return true;
  };
  if (std::holds_alternative<bool*>(argument.target)) {
    app.add_flag_callback(spelling.names, [assign] { assign({}); }, argument.help);
    return;
  }
  CLI::Option* option = app.add_option(spelling.names, CLI::callback_t(assign), HelpOf(argument));
  option->type_name(spelling.value)->required(spelling.is_required);
  if (spelling.is_list) {
    option->take_all();
    if (!spelling.is_flag) option->expected(1, -1)->allow_extra_args();
  }
}

// Once the command line is parsed, `chosen` is the command to run.
void Declare(CLI::App& app, const Command& command, const Command*& chosen) {
  std::string footer = command.details;
  if (!command.examples.empty()) footer += footer.empty() ? "Examples:" : "\n\nExamples:";
  for (const std::string& example : command.examples) footer += "\n  " + example;
  app.footer(footer);
  for (const Argument& argument : command.arguments) Declare(app, argument);
  for (const Command& subcommand : command.subcommands) {
    Declare(*app.add_subcommand(subcommand.name, subcommand.summary), subcommand, chosen);
  }
  if (command.run) app.callback([&] { chosen = &command; });
}

// In the order that CLI11 wants. It would give `--flag=` the next word for a value, which turns
// `--from="$UNSET" --reverse` into something else, so that becomes `--flag` and an empty word.
std::vector<std::string> ReversedWords(std::span<const std::string> arguments) {
  std::vector<std::string> words;
  for (const std::string_view word : arguments) {
    const bool has_empty_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    words.emplace_back(word.substr(0, word.size() - has_empty_value));
    if (has_empty_value) words.emplace_back();
  }
  std::ranges::reverse(words);
  return words;
}

// A better complaint than the parser's, if the trouble is a command or a flag that does not exist.
std::optional<std::string> UnknownWord(const Command& command, std::span<const std::string> rest) {
  std::vector<std::string> names;
  names.reserve(command.subcommands.size());
  for (const Command& subcommand : command.subcommands) names.push_back(subcommand.name);
  const auto complaint = [&](std::string_view kind, std::string_view word) {
    const std::optional<std::string> near = terminal::Nearest(word, names);
    return fmt::format("there is no {} {}{}", kind, Quote(word),
                       near ? fmt::format(" (did you mean {}?)", *near) : "");
  };
  if (!names.empty() && !rest.empty()) {
    if (!rest.front().starts_with('-')) return complaint("command", rest.front());
    rest = rest.first(1);  // Later flags may be a subcommand's.
  }
  names = {"--help"};
  std::vector<std::string> with_values;
  for (const Argument& argument : command.arguments) {
    const Spelling spelling(argument);
    if (spelling.is_flag) names.push_back(spelling.name());
    if (!spelling.value.empty()) with_values.push_back(spelling.name());
  }
  for (std::size_t i = 0; i < rest.size() && rest[i] != "--"; ++i) {
    const std::string flag = rest[i].substr(0, rest[i].find('='));
    if (flag.starts_with("--") && std::ranges::count(names, flag) == 0) {
      return complaint("flag", flag);
    }
    i += std::ranges::count(with_values, rest[i]);
  }
  return std::nullopt;
}

int Finish(const Status& status) {
  if (status) return 0;
  Complain(status.error().detail);
  return ExitStatus(status.error().code);
}

}  // namespace

int RunCommandLine(const std::vector<Command>& commands, int argc, const char* const* argv) {
  bool wants_version = false;
  bool wants_man_page = false;
  const Command root{
      .name = "sheaf",
      .summary = "A NoSQL table server with row groups, and its client",
      .details = kOverview,
      .examples = {"sheaf serve &",
                   R"(sheaf put bigdata/trips/ann.1 '{"city": "Oslo", "km": 12.5}')",
                   "sheaf query bigdata/trips --filter 'km > 10'", "sheaf help query"},
      .arguments = {{"--version", &wants_version, "Print the version and exit"},
                    {"--man-page", &wants_man_page, "Print the man page, in roff, and exit"}},
      .subcommands = commands};

  std::vector<std::string> words(argv + 1, argv + argc);
  // The scripts of packaging/completion ask this, with the words typed so far.
  if (!words.empty() && words.front() == "--complete") {
    return Finish(Print(Completions(root, std::span(words).subspan(1))));
  }
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    // Without the flag, a name that is no command gets the usual complaint.
    const auto [command, used] = FindCommand(root, words);
    if (used == words.size() || command.subcommands.empty()) words.emplace_back("--help");
  }

  CLI::App app(root.summary, root.name);
  app.require_subcommand(0, 1);
  const Command* chosen = nullptr;
  Declare(app, root, chosen);
  try {
    app.parse(ReversedWords(words));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::string complaint = error.what();
    if (const auto extras = app.remaining(true);
        !extras.empty() && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
      complaint = fmt::format("{} is not expected here. A value with spaces needs quotes",
                              Quote(extras.front()));
    }
    const auto [command, used] = FindCommand(root, words);
    std::string named = root.name;
    for (const std::string& word : std::span(words).first(used)) named += " " + word;
    Complain(fmt::format("{}; see `{} --help`",
                         UnknownWord(command, std::span(words).subspan(used)).value_or(complaint),
                         named));
    return kBadUsage;
  }
  if (wants_version) return Finish(Print("sheaf " SHEAF_VERSION "\n"));
  if (wants_man_page) return Finish(Print(ManPage(root)));
  if (chosen == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return kBadUsage;
  }
  const Status outcome = chosen->run();
  const int status = Finish(outcome);
  const bool is_invalid = !outcome && outcome.error().code == Code::kInvalidArgument;
  return is_invalid && chosen->invalid_means_usage ? kBadUsage : status;
}

}  // namespace sheaf::cli

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "cli/framework/usage.h"

namespace sheaf::cli {
namespace {

// Roff would take a leading period for a request, and print curled quotes and hyphens that a shell
// does not know.
std::string Roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(
             text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", "\n\\&"}});
}

std::string RoffSynopsis(const Command& command, const std::string& words) {
  std::string synopsis = words;
  if (!command.subcommands.empty()) return synopsis + " COMMAND";
  bool has_flags = false;
  for (const Argument& argument : command.arguments) {
    const Spelling spelling(argument);
    has_flags |= spelling.is_flag;
    if (!spelling.is_flag) synopsis += " " + argument.spelling + (spelling.is_list ? "..." : "");
  }
  return has_flags ? synopsis + " [FLAGS]" : synopsis;
}

// A command's details, arguments and examples.
std::string RoffBody(const Command& command) {
  std::string page;
  // An indented line is a row of a table, which must keep its shape.
  for (std::string_view rest = command.details; !rest.empty();) {
    if (page.empty()) page = ".PP\n";
    const std::string line(TakeUntil(rest, '\n'));
    page += line.starts_with(' ') ? ".EX\n" + Roff(line) + "\n.EE\n" : Roff(line) + "\n";
  }
  for (const Argument& argument : command.arguments) {
    const Spelling spelling(argument);
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                        Roff(absl::StrReplaceAll(spelling.names, {{",", ", "}})),
                        Roff(spelling.value), Roff(HelpOf(argument)));
  }
  if (command.examples.empty()) return page;
  page += ".PP\nExamples:\n.RS 4\n.EX\n";
  for (const std::string& example : command.examples) page += Roff(example) + "\n";
  return page + ".EE\n.RE\n";
}

std::string RoffSubcommands(const Command& parent, const std::string& parent_words) {
  std::string page;
  for (const Command& command : parent.subcommands) {
    const std::string words = parent_words + " " + command.name;
    page += fmt::format(".SS {}\n{}.\n", Roff(RoffSynopsis(command, words)), Roff(command.summary));
    page += RoffBody(command) + RoffSubcommands(command, words);
  }
  return page;
}

}  // namespace

std::string ManPage(const Command& root) {
  return fmt::format(R"(.TH SHEAF 1 "" "Sheaf {version}" "User Commands"
.nr HY 0
.nh
.ad l
.SH NAME
sheaf \- {summary}
.SH SYNOPSIS
.B sheaf
.I COMMAND
.RI [ ARGUMENTS ]
.SH DESCRIPTION
Every command takes \fB\-\-help\fR.
{body}.SH COMMANDS
{commands}.SH SEE ALSO
The manual starts at \fIshare/doc/sheaf/README.md\fR, below the prefix that Sheaf is installed in.
)",
                     fmt::arg("version", SHEAF_VERSION), fmt::arg("summary", root.summary),
                     fmt::arg("body", RoffBody(root)),
                     fmt::arg("commands", RoffSubcommands(root, root.name)));
}

}  // namespace sheaf::cli

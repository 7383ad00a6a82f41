#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Text from the store, made fit for a terminal.
namespace sheaf::terminal {

bool OutputIsTerminal();

// Spells out what could steer a terminal: control characters and text-direction overrides become
// JSON escapes (\n, \u001b), and bytes that are not UTF-8 become \xff. The ASCII characters in
// `keep` stay as they are.
std::string EscapeControls(std::string_view text, std::string_view keep = "");

struct Fit {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};

// The longest prefix of `text`, which is already escaped, that takes at most `columns` on a
// terminal.
Fit FitColumns(std::string_view text, std::size_t columns);

}  // namespace sheaf::terminal

#include "terminal/text.h"

#include <fmt/format.h>
#include <unistd.h>

#include <clocale>
#include <cwchar>
#include <optional>

namespace sheaf::terminal {
namespace {

// The store's text is UTF-8, whatever the user's locale is.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

struct Character {
  wchar_t code;
  std::size_t bytes;
};

// Requires a Utf8Locale. Nullopt if `text` does not start with a whole character.
std::optional<Character> FirstCharacter(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x80) return Character{text[0], 1};
  wchar_t code = 0;
  std::mbstate_t state{};
  const std::size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
  if (bytes > text.size() || code > 0x10FFFF) return std::nullopt;
  return Character{code, bytes};
}

bool SteersTerminal(wchar_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
  const bool breaks_or_reorders =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_control || breaks_or_reorders;
}

std::string Escape(wchar_t code) {
  switch (code) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return fmt::format("\\u{:04x}", static_cast<unsigned>(code));
  }
}

}  // namespace

bool OutputIsTerminal() { return isatty(STDOUT_FILENO) == 1; }

std::string EscapeControls(std::string_view text, std::string_view keep) {
  const Utf8Locale locale;
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    if (!character) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (SteersTerminal(character->code) && keep.find(text[0]) == std::string_view::npos) {
      shown += Escape(character->code);
    } else {
      shown += text.substr(0, character->bytes);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return shown;
}

Fit FitColumns(std::string_view text, std::size_t columns) {
  const Utf8Locale locale;
  Fit fit;
  while (fit.bytes < text.size()) {
    const Character character = FirstCharacter(text.substr(fit.bytes)).value_or(Character{'?', 1});
    const int known_width = wcwidth(character.code);
    const std::size_t width = known_width < 0 ? 1 : known_width;
    if (fit.columns + width > columns) break;
    fit.bytes += character.bytes;
    fit.columns += width;
  }
  return fit;
}

}  // namespace sheaf::terminal

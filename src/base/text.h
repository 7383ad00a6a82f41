#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sheaf {

bool IsUtf8(std::string_view bytes);

// Equality that ignores the case of ASCII letters.
bool EqualsIgnoringCase(std::string_view a, std::string_view b);

std::string_view Trim(std::string_view text);

// Removes from `text` everything up to and including the first `separator`, and returns what stood
// before it. Without a separator it takes all of `text`.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + 1);
  return taken;
}

// Accepts exactly `-?[0-9]+` within 64 bits.
std::optional<std::int64_t> ParseInt(std::string_view text);
void AppendInt(std::string& out, std::int64_t value);

// The standard alphabet, padded, without line breaks.
void AppendBase64(std::string& out, std::string_view bytes);
std::optional<std::string> DecodeBase64(std::string_view text);
// The same into a reused buffer, which it replaces. False if `text` is malformed.
bool DecodeBase64(std::string_view text, std::string& bytes);

// Opaque, URL-safe text for bytes that a client hands back later: markers and tokens. `Unseal`
// refuses text that was altered or sealed for another `purpose`. A check for mistakes, not secrecy.
std::string Seal(std::string_view purpose, std::string_view bytes);
std::optional<std::string> Unseal(std::string_view purpose, std::string_view text);

// A user's text for an error message: quoted, shortened if long, and always valid UTF-8.
std::string Quote(std::string_view text);

}  // namespace sheaf

#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <simdjson.h>

#include <charconv>

#include "base/bytes.h"
#include "base/hash.h"

namespace sheaf {
namespace {

// Some Debian releases build Abseil with a string_view of its own.
absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

std::uint32_t SealChecksum(std::string_view purpose, std::string_view bytes) {
  return static_cast<std::uint32_t>(Hash(bytes, Hash(purpose)));
}

}  // namespace

bool IsUtf8(std::string_view bytes) { return simdjson::validate_utf8(bytes.data(), bytes.size()); }

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a == b || absl::EqualsIgnoreCase(View(a), View(b)));
}

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(View(text));
  return {trimmed.data(), trimmed.size()};
}

std::optional<std::int64_t> ParseInt(std::string_view text) {
  std::int64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

void AppendInt(std::string& out, std::int64_t value) {
  char digits[20];
  const char* const end = std::to_chars(digits, digits + sizeof digits, value).ptr;
  out.append(digits, end - digits);
}

void AppendBase64(std::string& out, std::string_view bytes) {
  out.append(absl::Base64Escape(View(bytes)));
}

bool DecodeBase64(std::string_view text, std::string& bytes) {
  if (!absl::Base64Unescape(View(text), &bytes)) return false;
  // Abseil tolerates white space, missing padding, and periods as padding.
  const std::string_view padding = std::string_view("==").substr(0, (3 - bytes.size() % 3) % 3);
  return (bytes.size() + 2) / 3 * 4 == text.size() && text.ends_with(padding);
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string bytes;
  if (!DecodeBase64(text, bytes)) return std::nullopt;
  return bytes;
}

std::string Seal(std::string_view purpose, std::string_view bytes) {
  std::string sealed;
  AppendLittle(sealed, SealChecksum(purpose, bytes));
  sealed.append(bytes);
  return absl::WebSafeBase64Escape(sealed);
}

std::optional<std::string> Unseal(std::string_view purpose, std::string_view text) {
  std::string sealed;
  if (!absl::WebSafeBase64Unescape(View(text), &sealed)) return std::nullopt;
  sealed.erase(0, sizeof(std::uint32_t));
  // Comparing the texts also catches changes that decode to the same bytes.
  if (Seal(purpose, sealed) != text) return std::nullopt;
  return sealed;
}

std::string Quote(std::string_view text) {
  constexpr std::size_t kShownBytes = 120;
  std::size_t size = std::min(text.size(), kShownBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  const std::string_view shown = text.substr(0, size);
  return "'" + (IsUtf8(shown) ? std::string(shown) : absl::CHexEscape(View(shown))) +
         (size < text.size() ? "...'" : "'");
}

}  // namespace sheaf

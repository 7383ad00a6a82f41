#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <simdjson.h>

#include <array>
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

// The two base64 digits of every 12 bits.
constexpr auto kBase64Pairs = [] {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::array<char, 2>, 4096> pairs{};
  for (std::size_t bits = 0; bits < pairs.size(); ++bits) {
    pairs[bits] = {kDigits[bits / 64], kDigits[bits % 64]};
  }
  return pairs;
}();

// Writes the eight digits of the highest 48 bits.
void StoreBase64Digits(char* out, std::uint64_t bits) {
  StoreLittle(out, kBase64Pairs[bits >> 52]);
  StoreLittle(out + 2, kBase64Pairs[bits >> 40 & 4095]);
  StoreLittle(out + 4, kBase64Pairs[bits >> 28 & 4095]);
  StoreLittle(out + 6, kBase64Pairs[bits >> 16 & 4095]);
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

// Abseil's encoder would take a third of the time of a reply that is full of blobs.
void AppendBase64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  const std::size_t digits = (bytes.size() * 4 + 2) / 3;
  const std::size_t padded = (bytes.size() + 2) / 3 * 4;
  out.resize(start + (bytes.size() + 5) / 6 * 8);
  char* next = out.data() + start;
  for (; bytes.size() >= 8; bytes.remove_prefix(6), next += 8) {
    StoreBase64Digits(next, LoadBig64(bytes.data()));
  }
  std::array<char, 14> last{};
  bytes.copy(last.data(), bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += 6, next += 8) {
    StoreBase64Digits(next, LoadBig64(&last[at]));
  }
  out.resize(start + digits);
  out.append(padded - digits, '=');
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

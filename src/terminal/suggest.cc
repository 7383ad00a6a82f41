#include "terminal/suggest.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <numeric>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "base/text.h"
#include "terminal/text.h"

namespace sheaf::terminal {
namespace {

constexpr std::size_t kNamesListed = 20;

// The edit distance, in which a swap of neighbouring characters counts as one edit.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string NormalizedName(std::string_view name) {
  std::string loose;
  for (const unsigned char c : name) {
    if (c != ' ' && c != '_' && c != '-') loose.push_back(std::tolower(c));
  }
  return loose.empty() ? std::string(name) : loose;
}

std::optional<std::size_t> FindNormalized(std::span<const std::string> names,
                                          std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, NormalizedName(name), NormalizedName);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<std::string> Nearest(std::string_view typed, std::span<const std::string> names) {
  const std::string loose = NormalizedName(typed.substr(0, limits::kNameBytes));
  std::optional<std::string> nearest;
  std::size_t too_far = std::min(loose.size(), std::max<std::size_t>(loose.size() / 3, 1) + 1);
  for (const std::string_view name : names) {
    const std::size_t distance =
        EditDistance(loose, NormalizedName(name.substr(0, limits::kNameBytes)));
    if (distance >= too_far) continue;
    too_far = distance;
    nearest = name;
  }
  return nearest;
}

std::string Alternatives(std::string_view typed, std::span<const std::string> names) {
  if (const auto nearest = Nearest(typed, names)) {
    return fmt::format("; did you mean {}?", Quote(*nearest));
  }
  if (names.empty()) return "";
  std::vector<std::string> listed;
  for (const std::string& name : names.first(std::min(names.size(), kNamesListed))) {
    listed.push_back(Quote(name));
  }
  if (names.size() > kNamesListed) listed.emplace_back("...");
  return (names.size() == 1 ? "; there is only " : "; there are ") + Joined(listed, ", ");
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./=,:").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string Joined(std::span<const std::string> words, std::string_view separator) {
  std::string joined;
  for (const std::string& word : words)
    joined.append(&word == words.data() ? "" : separator) += word;
  return joined;
}

std::string Counted(std::int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::ptrdiff_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

void PrintNotice(std::string_view message) {
  std::fputs(fmt::format("sheaf: {}\n", EscapeControls(message)).c_str(), stderr);
}

}  // namespace sheaf::terminal

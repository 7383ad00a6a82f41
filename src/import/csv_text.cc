#include "import/csv_text.h"

#include <csv.h>

#include <algorithm>

#include "base/text.h"
#include "import/json_cells.h"
#include "import/reading.h"

namespace sheaf::importing {
namespace {

bool LooksTyped(std::string_view text) {
  if (BlobStore blobs; StartsLikeJson(text)) return ReadExportedCell(text, blobs).is_nested();
  const Reading::Kind kind = ReadText(text, {}).kind;
  return kind != Reading::Kind::kText && kind != Reading::Kind::kIdentifier;
}

void AppendQuotedIf(bool in_quotes, std::string& out, std::string_view text) {
  if (!in_quotes) {
    out.append(text);
    return;
  }
  const std::size_t start = out.size();
  const std::size_t room = 2 * text.size() + 2;
  out.resize(start + room);
  out.resize(start + csv_write(&out[start], room, text.empty() ? "" : text.data(), text.size()));
}

void AppendGuarded(std::string& out, std::string_view text, bool in_quotes) {
  std::string guarded;
  if (NeedsGuard(text)) text = guarded.append("'").append(text);
  AppendQuotedIf(in_quotes, out, text);
}

}  // namespace

bool NeedsQuotes(std::string_view text) {
  // In much of the world a spreadsheet splits at semicolons, and an import may split at bars.
  const auto splits = [](unsigned char c) {
    return c == ',' || c == ';' || c == '|' || c == '"' || c < ' ';
  };
  return std::ranges::any_of(text, splits) || text.starts_with(' ') || text.ends_with(' ') ||
         text.starts_with("\xEF\xBB\xBF");
}

void AppendCsvText(std::string& out, std::string_view text, std::string_view column) {
  AppendGuarded(out, text,
                NeedsQuotes(text) || NeedsGuard(text) || LooksTyped(text) || text == column);
}

void AppendCsvJson(std::string& out, std::string_view json) {
  AppendQuotedIf(NeedsQuotes(json), out, json);
}

void AppendCsvHeader(std::string& out, std::span<const std::string> names, bool has_guards) {
  const auto is_plain = [](std::string_view name) { return !NeedsQuotes(name); };
  const auto marked = has_guards && std::ranges::count_if(names, is_plain) > 1
                          ? std::ranges::find_if(names, is_plain)
                          : names.end();
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (name != names.begin()) out.push_back(',');
    AppendGuarded(out, *name, name == marked || NeedsQuotes(*name));
  }
  out.push_back('\n');
}

bool HasForcedQuotes(std::string_view cell, char separator) {
  return cell.find(separator) != std::string_view::npos ||
         (StartsLikeJson(cell) && cell.find('"') != std::string_view::npos);
}

// Looks past apostrophes, so that text which starts with its own gets one more and keeps them.
bool NeedsGuard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  if (Trim(text).substr(0, 1).find_first_of("=+-@") == 0) return true;
  // Quotes that a number, an array or a blob would have too cannot mark text.
  return HasForcedQuotes(text, ',') && LooksTyped(text);
}

}  // namespace sheaf::importing

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/import/rows.h"
#include "cli/plain_json.h"

namespace sheaf::cli {
namespace {

// Python writes NaN and Infinity, which JSON lacks. Spells them as `sheaf query` does, and returns
// nothing if the line has none.
std::optional<std::string> WithNonFiniteSpelled(std::string_view line) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"NaN", "nan"}, {"Infinity", "inf"}, {"-Infinity", "-inf"}};
  std::string spelled;
  bool found = false;
  for (bool in_string = false; !line.empty();) {
    const auto* const word = std::ranges::find_if(
        kWords, [&](const auto& pair) { return !in_string && line.starts_with(pair.first); });
    if (word != std::end(kWords)) {
      spelled.append(R"({"$double":")").append(word->second).append(R"("})");
      line.remove_prefix(word->first.size());
      found = true;
      continue;
    }
    if (line[0] == '"') in_string = !in_string;
    const std::string_view piece = line.substr(0, line[0] == '\\' ? 2 : 1);
    spelled.append(piece);
    line.remove_prefix(piece.size());
  }
  return found ? std::optional(std::move(spelled)) : std::nullopt;
}

class JsonRows final : public RowReader {
 public:
  explicit JsonRows(LineReader& lines) : lines_(lines) {}

  Result<const Row*> Next() override {
    do {
      SHEAF_ASSIGN(const std::string_view line, lines_.Next());
      if (line.empty()) return nullptr;
      text_ = Trim(line);
    } while (text_.empty());
    row_.line = lines_.line_number();
    row_.cells.clear();
    row_.fault.clear();
    Result<Json> object = parser_.Parse(text_);
    if (auto spelled = object ? std::nullopt : WithNonFiniteSpelled(text_)) {
      if (const Result<Json> mended = parser_.Parse(*spelled)) object = *mended;
    }
    if (names_.empty() && (text_.starts_with('[') || text_ == "{")) {
      return Invalid(
          "is one JSON document, and JSON Lines has one object on each line. Convert it with "
          "`jq -c {}`",
          text_ == "{" ? "." : "'.[]'");
    }
    if (!object) {
      row_.fault = fmt::format("{} (the line is {})", object.error().detail, Quote(text_));
    } else if (!object->is_object()) {
      row_.fault = fmt::format(R"({} is not an object like {{"id": 1}})", Quote(text_));
    } else {
      SHEAF_TRY(Split(*object));
    }
    return &row_;
  }

  Status Rewind() override {
    ++pass_;
    return lines_.RewindTo(0);
  }

  const std::vector<std::string>& names() const override { return names_; }

 private:
  struct Column {
    // The pass and the line that last gave it a value.
    std::pair<int, std::int64_t> last_seen;
    // The text of that value, unless it is a string.
    std::string spelled;
  };

  Status Split(Json object) {
    SHEAF_TRY(object.ForEachMember([&](std::string_view name, Json value) -> Status {
      if (value.is_null()) return {};
      SHEAF_ASSIGN(const std::uint32_t index, IndexOf(name));
      Column& column = columns_[index];
      if (std::exchange(column.last_seen, {pass_, row_.line}) == std::pair(pass_, row_.line)) {
        row_.fault = fmt::format("the member {} appears twice; remove one", Quote(name));
      } else if (const std::optional<std::string_view> text = value.AsString()) {
        row_.cells.push_back({*text, index, Cell::Form::kQuoted});
      } else {
        row_.cells.push_back({{}, index, Spell(value, column.spelled)});
      }
      return {};
    }));
    // Only now have the columns stopped moving.
    for (Cell& cell : row_.cells) {
      if (cell.form != Cell::Form::kQuoted) cell.text = columns_[cell.column].spelled;
    }
    return {};
  }

  static Cell::Form Spell(Json json, std::string& out) {
    out.clear();
    if (!json.is_array() && (!json.is_object() || json.Find("$time") || json.Find("$double"))) {
      BlobStore blobs;
      if (const Result<Value> value = ParsePlainValue(json, blobs)) {
        AppendDisplayText(out, *value);
        return value->type() == Value::Type::kTimestamp ? Cell::Form::kBare : Cell::Form::kLiteral;
      }
    }
    out = json.Text();
    return json.is_array() || json.is_object() ? Cell::Form::kNested : Cell::Form::kBare;
  }

  Result<std::uint32_t> IndexOf(std::string_view name) {
    const auto found = indexes_.find(absl::string_view(name.data(), name.size()));
    if (found != indexes_.end()) return found->second;
    if (names_.size() == limits::kImportColumns) {
      return Invalid("line {} brings the number of columns past the limit of {}", row_.line,
                     limits::kImportColumns);
    }
    indexes_.emplace(names_.emplace_back(name), columns_.size());
    columns_.emplace_back();
    return columns_.size() - 1;
  }

  LineReader& lines_;
  JsonParser parser_;
  std::string text_;
  Row row_;
  int pass_ = 0;
  std::vector<std::string> names_;
  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, std::uint32_t> indexes_;
};

}  // namespace

std::unique_ptr<RowReader> OpenJsonLines(LineReader& lines) {
  return std::make_unique<JsonRows>(lines);
}

}  // namespace sheaf::cli

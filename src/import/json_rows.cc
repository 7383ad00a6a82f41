#include <rapidjson/memorystream.h>
#include <re2/re2.h>

#include <cstdlib>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "import/dynamodb_rows.h"
#include "import/json_object_reader.h"
#include "import/rows.h"

namespace sheaf::importing {
namespace {

// Where a file's rows lie.
struct JsonShape {
  // The one member of each object, if that holds the row.
  std::string_view wrapper;
  // They are in the arrays "Items" of replies to DynamoDB's Scan or Query.
  bool is_in_replies = false;
  // The lines up to this one are a typed export's header, which names these columns.
  std::int64_t header_line = 0;
  std::vector<std::string> names;
};

Failure TooManyColumns(const Row& row) {
  return Invalid("line {} brings the number of columns past the limit of {}", row.line,
                 limits::kImportColumns);
}

// One object on each line, so a malformed one is only a bad row.
class JsonLines final : public RowReader {
 public:
  JsonLines(LineReader& lines, const JsonShape& shape)
      : lines_(lines), header_line_(shape.header_line), objects_(shape.wrapper, shape.names) {}

  Result<const Row*> Next() override {
    std::string_view text;
    while (text.empty()) {
      SHEAF_ASSIGN(text, lines_.Next());
      if (text.empty()) return nullptr;
      // Concatenated files have a byte order mark at the start of each.
      text = Trim(text.substr(text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
      // That is all that an export says of a file in its table.
      if (header_line_ > 0 && text == "{}") text = {};
    }
    row_.line = lines_.line_number();
    rapidjson::MemoryStream stream(text.data(), text.size());
    Status read = objects_.Read(stream, row_);
    if (objects_.has_too_many_columns()) return TooManyColumns(row_);
    if (read && stream.Tell() < text.size()) {
      read = Invalid("malformed JSON at byte {}: text follows the object", stream.Tell());
    }
    if (!read) row_.fault = fmt::format("{} (the line is {})", read.error().detail, Quote(text));
    return &row_;
  }

  Status Rewind() override { return lines_.RewindTo(header_line_); }

  const std::vector<std::string>& names() const override { return objects_.names(); }

 private:
  LineReader& lines_;
  const std::int64_t header_line_;
  JsonObjectReader objects_;
  Row row_;
};

// A file as an input stream of RapidJSON. It seems to end where it fails, or a row is too long.
class JsonStream {
 public:
  using Ch = char;

  explicit JsonStream(const File& file) : file_(file), buffer_(64 * limits::kKiB) {}

  char Peek() {
    if (unread_.empty()) Refill();
    return unread_.empty() || row_is_too_long() ? '\0' : unread_.front();
  }

  char Take() {
    const char c = Peek();
    if (c == '\0') return c;
    unread_ = unread_.subspan(1);
    ++offset_;
    line_ += c == '\n';
    return c;
  }

  std::size_t Tell() const { return offset_; }

  // The reader names these, but calls them only to parse in place.
  static char* PutBegin() { std::abort(); }
  static void Put(char /*c*/) { std::abort(); }
  static std::size_t PutEnd(char* /*begin*/) { std::abort(); }

  void StartRow() { row_start_ = offset_; }
  bool row_is_too_long() const { return offset_ - row_start_ >= limits::kImportRowBytes; }
  bool at_end() const { return offset_ == file_.size(); }
  std::int64_t line() const { return line_; }
  const Status& status() const { return status_; }

 private:
  void Refill() {
    const Result<std::span<char>> read = file_.Read(offset_, buffer_);
    if (!read) status_ = Fail(read.error());
    unread_ = read.value_or(std::span<char>());
  }

  const File& file_;
  std::vector<char> buffer_;
  std::span<char> unread_;
  std::uint64_t offset_ = 0;
  std::uint64_t row_start_ = 0;
  std::int64_t line_ = 1;
  Status status_;
};

// Objects wherever their lines end, perhaps in an array. A malformed one hides where the next
// starts, and so ends the reading.
class JsonDocument final : public RowReader {
 public:
  JsonDocument(const File& file, const JsonShape& shape)
      : file_(file), is_in_replies_(shape.is_in_replies), objects_(shape.wrapper, shape.names) {}

  Result<const Row*> Next() override {
    SkipToObject();
    SHEAF_TRY(stream_->status());
    if (stream_->at_end() && !in_array_) return nullptr;
    if (stream_->at_end()) return Invalid("ends before its array does; it may be cut short");
    row_.line = stream_->line();
    const Status read = objects_.Read(*stream_, row_);
    SHEAF_TRY(stream_->status());
    if (objects_.has_too_many_columns()) return TooManyColumns(row_);
    if (read) return &row_;
    if (stream_->row_is_too_long()) {
      return Invalid("the object on line {} is longer than a row may be, {} bytes", row_.line,
                     limits::kImportRowBytes);
    }
    return Invalid("line {}: {}", stream_->line(), read.error().detail);
  }

  Status Rewind() override {
    stream_.emplace(file_);
    in_array_ = false;
    for (const char c : kUtf8Mark) {
      if (stream_->Peek() == c) stream_->Take();
    }
    return {};
  }

  const std::vector<std::string>& names() const override { return objects_.names(); }

 private:
  void SkipToObject() {
    for (;; stream_->Take()) {
      if (is_in_replies_ && !in_array_) SkipToItems();
      stream_->StartRow();
      const char c = stream_->Peek();
      if (c == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (!Trim({&c, 1}).empty() && (c != ',' || !in_array_)) {
        return;
      }
    }
  }

  // Stops at the bracket. A string cannot hold this text, as its quotes would be escaped.
  void SkipToItems() {
    constexpr std::string_view kMember = R"("Items":)";
    for (std::size_t matched = 0;; stream_->Take()) {
      stream_->StartRow();
      const char c = stream_->Peek();
      if (c == '\0' || (c == '[' && matched == kMember.size())) return;
      if (Trim({&c, 1}).empty()) continue;
      const bool goes_on = matched < kMember.size() && c == kMember[matched];
      matched = goes_on ? matched + 1 : static_cast<std::size_t>(c == kMember[0]);
    }
  }

  const File& file_;
  const bool is_in_replies_;
  std::optional<JsonStream> stream_;
  bool in_array_ = false;
  JsonObjectReader objects_;
  Row row_;
};

// In `pattern`, a blank stands for any white space.
bool StartsAs(std::string_view start, std::string pattern) {
  RE2::GlobalReplace(&pattern, " ", R"(\\s*)");
  // The start may end in the middle of a character.
  return RE2::PartialMatch(std::string(start), RE2("(?s)^" + pattern, RE2::Latin1));
}

Result<StoredTable> ReadTypedHeader(LineReader& lines) {
  SHEAF_TRY(lines.RewindTo(0));
  std::string line;
  while (line.empty()) {
    SHEAF_ASSIGN(const std::string_view next, lines.Next());
    if (next.empty()) break;
    line = Trim(next);
  }
  JsonParser parser;
  SHEAF_ASSIGN(const Json header, parser.Parse(line));
  SHEAF_ASSIGN(StoredTable table, ParseStoredTable(header.Find(kTableMark).value_or(header)));
  if (table.schema && table.schema->fields.size() > limits::kImportColumns) {
    return Invalid("it has more columns than the limit of {}", limits::kImportColumns);
  }
  return table;
}

// Nullopt if DynamoDB did not write the file.
Result<std::optional<JsonShape>> FindDynamoDbShape(std::string_view start,
                                                   std::optional<JsonFormat> format) {
  if (format == JsonFormat::kPlain) return std::nullopt;
  if (StartsAs(start, R"(\{ "Metadata" : \{ "WriteTimestampMicros")")) {
    return Invalid(
        "is an incremental export of DynamoDB, which holds changes and not rows. Import a full "
        "export, or pass --format jsonl to store the changes as rows");
  }
  const std::string item = R"re(\{ "(\\.|[^"\\])*" : \{ "(S|N|B|BOOL|NULL|L|M|SS|NS|BS)" :)re";
  if (StartsAs(start, R"([^{]*\{ "Item" : )" + item)) return JsonShape{.wrapper = "Item"};
  const std::string counts = R"re(("(Count|ScannedCount|ConsumedCapacity)" :.*)?)re";
  if (StartsAs(start, R"(\{ )" + counts + R"("Items" : \[ (\] , "\w*Count"|)" + item + ")")) {
    return JsonShape{.is_in_replies = true};
  }
  return format ? std::optional(JsonShape()) : std::nullopt;
}

}  // namespace

Result<JsonFile> OpenJson(LineReader& lines, std::optional<JsonFormat> format) {
  SHEAF_ASSIGN(const std::string start, lines.Start());
  SHEAF_ASSIGN(const std::optional<JsonShape> dynamodb, FindDynamoDbShape(start, format));
  JsonShape shape = dynamodb.value_or(JsonShape());
  JsonFile file{.states_types = dynamodb.has_value()};
  if (!dynamodb && StartsAs(start, fmt::format(R"(\{{ "\{}" : \{{)", kTableMark))) {
    Result<StoredTable> table = ReadTypedHeader(lines);
    if (!table) return Within("its first line should describe a table", table.error());
    file = {.states_types = true, .table = *std::move(table)};
    shape.header_line = lines.line_number();
    if (const std::optional<Schema>& schema = file.table->schema) {
      for (const Field& field : schema->fields) shape.names.push_back(field.name);
    }
  }
  const std::string_view first_line =
      std::string_view(start).substr(0, start.find_first_of("\r\n"));
  if (shape.is_in_replies || start.starts_with('[') || Trim(first_line) == "{") {
    file.rows = std::make_unique<JsonDocument>(lines.file(), shape);
  } else {
    file.rows = std::make_unique<JsonLines>(lines, shape);
  }
  if (dynamodb) file.rows = DecodeDynamoDb(std::move(file.rows));
  return file;
}

}  // namespace sheaf::importing

#include <rapidjson/memorystream.h>

#include <cstdlib>

#include "base/limits.h"
#include "base/text.h"
#include "import/json_object_reader.h"
#include "import/rows.h"

namespace sheaf::importing {
namespace {

Failure TooManyColumns(const Row& row) {
  return Invalid("line {} brings the number of columns past the limit of {}", row.line,
                 limits::kImportColumns);
}

// One object on each line, so a malformed one is only a bad row.
class JsonLines final : public RowReader {
 public:
  explicit JsonLines(LineReader& lines) : lines_(lines) {}

  Result<const Row*> Next() override {
    std::string_view text;
    while (text.empty()) {
      SHEAF_ASSIGN(text, lines_.Next());
      if (text.empty()) return nullptr;
      // Concatenated files have a byte order mark at the start of each.
      text = Trim(text.substr(text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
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

  Status Rewind() override { return lines_.RewindTo(0); }

  const std::vector<std::string>& names() const override { return objects_.names(); }

 private:
  LineReader& lines_;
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
  explicit JsonDocument(const File& file) : file_(file) {}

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
      stream_->StartRow();
      const char c = stream_->Peek();
      if (c == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (!Trim({&c, 1}).empty() && (c != ',' || !in_array_)) {
        return;
      }
    }
  }

  const File& file_;
  std::optional<JsonStream> stream_;
  bool in_array_ = false;
  JsonObjectReader objects_;
  Row row_;
};

}  // namespace

Result<std::unique_ptr<RowReader>> OpenJson(LineReader& lines) {
  SHEAF_ASSIGN(const std::string start, lines.Start());
  const std::string_view first_line =
      std::string_view(start).substr(0, start.find_first_of("\r\n"));
  if (start.starts_with('[') || Trim(first_line) == "{") {
    return std::make_unique<JsonDocument>(lines.file());
  }
  return std::make_unique<JsonLines>(lines);
}

}  // namespace sheaf::importing

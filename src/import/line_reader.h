#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "import/file.h"

namespace sheaf::importing {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// The lines of a text file as UTF-8, whether they end in LF, CRLF or CR.
class LineReader {
 public:
  // A byte order mark decides the encoding. Otherwise `encoding` does: an iconv name, or nothing
  // for UTF-8. A file of a well-known binary format is refused.
  static Result<LineReader> Open(const std::string& path, const std::string& encoding);

  // The next line with its ending, valid until the next call. Empty at the end of the file.
  Result<std::string_view> Next();

  // Makes Next return the line after `line_number`, which is 0 for the start of the file.
  Status RewindTo(std::int64_t line_number);

  // The first few thousand bytes, less any byte order mark and white space before them.
  Result<std::string> Start() const;

  // Of the line that Next last returned, from 1.
  std::int64_t line_number() const { return line_number_; }
  std::uint64_t bytes_read() const { return offset_; }
  const File& file() const { return file_; }

 private:
  explicit LineReader(File file) : file_(std::move(file)) {}
  // The size of the first line in the buffer, or 0 if the buffer does not hold all of it.
  std::size_t WholeLineSize();
  Status Refill();

  File file_;
  std::uint64_t offset_ = 0;
  std::int64_t line_number_ = 0;
  std::string buffer_;
  std::size_t start_ = 0;
  // Where the next of each lies in the buffer, or npos. Remembered, so that the one a file never
  // uses is sought once a buffer and not once a line.
  std::size_t line_feed_ = std::string::npos;
  std::size_t carriage_return_ = std::string::npos;
};

}  // namespace sheaf::importing

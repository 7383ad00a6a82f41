#include "import/line_reader.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "import/gzip.h"

namespace sheaf::importing {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kPieceBytes = 256 * limits::kKiB;

Status CheckIsText(const File& file) {
  constexpr std::pair<std::string_view, std::string_view> kFormats[] = {
      {"PAR1\x15",
       "is Parquet, which is read neither from a pipe nor through gzip. Name the file itself"},
      {"PGCOPY\n\xFF", "is in the binary format of PostgreSQL's COPY. Write it with FORMAT csv"},
      {"\x1F\x8B", "is compressed twice. Pipe it in with `gzip -dc FILE`"},
      {"\x28\xB5\x2F\xFD", "is compressed. Pipe it in with `zstd -dc FILE`"},
      {"\xFD\x37zXZ", "is compressed. Pipe it in with `xz -dc FILE`"},
      {"$ion_1_0", "is in Amazon Ion. Export the table in the format DYNAMODB_JSON"},
      {"PK\x03\x04", "is a workbook or a ZIP archive. Save it as CSV, or unpack it"},
      {"\xD0\xCF\x11\xE0", "is a workbook. Save it as CSV"}};
  char buffer[8];
  SHEAF_ASSIGN(const std::span<char> read, file.Read(0, buffer));
  for (const auto& [signature, refusal] : kFormats) {
    if (std::string_view(read.data(), read.size()).starts_with(signature)) {
      return Invalid("{}", refusal);
    }
  }
  return {};
}

// Empty for UTF-8.
Result<std::string> EncodingOf(const File& file, const std::string& stated) {
  char buffer[4];
  SHEAF_ASSIGN(const std::span<char> read, file.Read(0, buffer));
  const std::string_view start(read.data(), read.size());
  if (start.starts_with(kUtf8Mark)) return "";
  if (start == "\xFF\xFE\0\0"sv || start == "\0\0\xFE\xFF"sv) return "UTF-32";
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return "UTF-16";
  return stated;
}

Result<File> ToUtf8(const File& file, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    return Invalid("{} is not an encoding; `iconv --list` names them all", Quote(encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, &iconv_close);
  SHEAF_ASSIGN(File converted, File::Scratch());
  std::vector<char> in(kPieceBytes);
  std::vector<char> out(kPieceBytes);
  std::int64_t line = 1;
  for (std::uint64_t offset = 0; offset < file.size();) {
    SHEAF_ASSIGN(const std::span<char> piece, file.Read(offset, in));
    char* from = piece.data();
    char* to = out.data();
    std::size_t unread = piece.size();
    std::size_t room = out.size();
    // iconv stops at a full buffer, a truncated character or an invalid byte. Only an invalid byte
    // stops it twice at the same place.
    iconv(converter.get(), &from, &unread, &to, &room);
    if (unread == piece.size()) {
      return Invalid("line {} is not {} text; pass the file's encoding with --encoding", line,
                     encoding);
    }
    offset += piece.size() - unread;
    line += std::count(out.data(), to, '\n');
    SHEAF_TRY(converted.Append({out.data(), to}));
  }
  return converted;
}

}  // namespace

Result<LineReader> LineReader::Open(const std::string& path, const std::string& encoding) {
  SHEAF_ASSIGN(File file, File::Open(path));
  SHEAF_ASSIGN(const bool is_gzip, IsGzip(file));
  if (is_gzip) {
    SHEAF_ASSIGN(file, Gunzip(file));
  }
  SHEAF_TRY(CheckIsText(file));
  SHEAF_ASSIGN(const std::string actual, EncodingOf(file, encoding));
  if (!actual.empty()) {
    SHEAF_ASSIGN(file, ToUtf8(file, actual));
  }
  return LineReader(std::move(file));
}

Result<std::string_view> LineReader::Next() {
  std::size_t size = WholeLineSize();
  while (size == 0 && offset_ < file_.size() &&
         buffer_.size() - start_ <= limits::kImportRowBytes) {
    SHEAF_TRY(Refill());
    size = WholeLineSize();
  }
  std::string_view line = std::string_view(buffer_).substr(start_, size == 0 ? buffer_.npos : size);
  if (line.empty()) return line;
  start_ += line.size();
  ++line_number_;
  if (line.size() > limits::kImportRowBytes) {
    return Invalid("line {} is longer than a row may be, {} bytes; give each row a line of its own",
                   line_number_, limits::kImportRowBytes);
  }
  if (!IsUtf8(line) || (line_number_ == 1 && line.find('\0') != line.npos)) {
    return Invalid(
        "line {} is not UTF-8 text. Pass the file's encoding, such as --encoding windows-1252 or "
        "--encoding utf-16le",
        line_number_);
  }
  if (line_number_ == 1 && line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  return line;
}

Result<std::string> LineReader::Start() const {
  char buffer[4 * limits::kKiB];
  SHEAF_ASSIGN(const std::span<char> read, file_.Read(0, buffer));
  std::string_view start(read.data(), read.size());
  if (start.starts_with(kUtf8Mark)) start.remove_prefix(kUtf8Mark.size());
  return std::string(Trim(start));
}

Status LineReader::RewindTo(std::int64_t line_number) {
  *this = LineReader(std::move(file_));
  for (std::int64_t i = 0; i < line_number; ++i) SHEAF_TRY(Next());
  return {};
}

std::size_t LineReader::WholeLineSize() {
  if (line_feed_ < start_) line_feed_ = buffer_.find('\n', start_);
  if (carriage_return_ < start_) carriage_return_ = buffer_.find('\r', start_);
  std::size_t last = std::min(line_feed_, carriage_return_);
  if (last == std::string::npos) return 0;
  if (last == carriage_return_) {
    if (last + 1 == buffer_.size()) return 0;  // A line feed may follow.
    if (last + 1 == line_feed_) ++last;
  }
  return last + 1 - start_;
}

Status LineReader::Refill() {
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + std::min<std::uint64_t>(kPieceBytes, file_.size() - offset_));
  SHEAF_TRY(file_.Read(offset_, std::span(buffer_).subspan(kept)));
  offset_ += buffer_.size() - kept;
  line_feed_ = buffer_.find('\n');
  carriage_return_ = buffer_.find('\r');
  return {};
}

}  // namespace sheaf::importing

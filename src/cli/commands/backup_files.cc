#include "cli/commands/backup_files.h"

#include <absl/time/time.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "store/backup/restore.h"

namespace sheaf::cli {
namespace {

namespace fs = std::filesystem;

// It sorts as the times do. The digits after the point keep two of one second apart.
constexpr std::string_view kBackupNameFormat = "sheaf-%Y%m%dT%H%M%E3SZ.sheaf";
constexpr std::string_view kBackupNameStart = kBackupNameFormat.substr(0, 6);
// As OutputFile names them.
constexpr std::string_view kTemporaryName = ".sheaf-XXXXXX";
constexpr std::string_view kTemporaryNameStart = kTemporaryName.substr(0, 7);

Failure CannotUse(std::string_view verb, const fs::path& path, int error = errno) {
  return Fail(Code::kStorage, "cannot {} {}: {}", verb, Quote(path.native()), std::strerror(error));
}

// absl reads a year of any length, so it cannot parse this format.
bool IsBackupName(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c >= '0' && c <= '9'; }, '0');
  return name == "sheaf-00000000T000000.000Z.sheaf";
}

// For a file whose name starts as a temporary one's. The user's own files may do that too.
bool IsLeftByBackup(const fs::path& file) {
  std::error_code ignored;
  return file.filename().native().size() == kTemporaryName.size() &&
         (fs::file_size(file, ignored) == 0 || BackupInput::Open(file, "Checking"));
}

Status CheckChecksums(BackupInput& input) {
  store::FrameParser frames;
  SHEAF_TRY(store::ReadBackupSource(std::ref(input), [&](std::string_view& bytes) -> Status {
    SHEAF_TRY(frames.Take(bytes));
    return {};
  }));
  return frames.Finish();
}

}  // namespace

Result<std::unique_ptr<BackupInput>> BackupInput::Open(const std::string& path,
                                                       std::string_view label) {
  if (std::error_code ignored; path != "-" && fs::is_directory(path, ignored)) {
    return Invalid("{} is a folder; give a file that `sheaf backup` wrote", Quote(path));
  }
  SHEAF_ASSIGN(InputFile file, InputFile::Open(path));
  std::unique_ptr<BackupInput> input(new BackupInput(std::move(file), label));
  const auto read_header = [&]() -> Status {
    store::FrameParser frames;
    for (std::optional<store::FrameKind> kind; !kind;) {
      char buffer[4 * limits::kKiB];
      SHEAF_ASSIGN(const std::size_t size, input->file_.Read(buffer));
      if (size == 0) return frames.Finish();
      std::string_view bytes(buffer, size);
      input->start_.append(bytes);
      SHEAF_ASSIGN(kind, frames.Take(bytes));
    }
    SHEAF_ASSIGN(input->header_, store::BackupHeader::Decode(frames.content()));
    return {};
  };
  SHEAF_TRY(AboutBackup(path, read_header()));
  return input;
}

Result<std::size_t> BackupInput::operator()(std::span<char> buffer) {
  SHEAF_ASSIGN(const std::size_t count, given_ < start_.size()
                                            ? start_.copy(buffer.data(), buffer.size(), given_)
                                            : file_.Read(buffer));
  given_ += count;
  if (const std::optional<std::uint64_t> total = size()) {
    progress_.Show(static_cast<double>(given_) / static_cast<double>(*total));
  } else {
    progress_.ShowBytes(given_);
  }
  return count;
}

Status AboutBackup(const std::string& path, Status status) {
  if (status || path == "-" || status.error().code != Code::kInvalidArgument) return status;
  return Within(path, std::move(status.error()));
}

Status AuditBackupFile(const std::string& path, store::BackupAudit& audit) {
  SHEAF_ASSIGN(const auto input, BackupInput::Open(path, "Checking"));
  const Status read =
      store::ReadBackupSource(std::ref(*input), [&](std::string_view& bytes) -> Status {
        for (bool has_advanced = true; has_advanced;) {
          SHEAF_ASSIGN(has_advanced, audit.Advance(bytes));
        }
        return {};
      });
  return AboutBackup(path, read ? audit.Finish() : read);
}

std::string TimeOfBackup(const store::BackupHeader& header) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixNanos(header.stamp),
                          absl::UTCTimeZone());
}

Result<std::unique_ptr<BackupFolder>> BackupFolder::Open(const fs::path& path) {
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return CannotUse("make the folder", path);
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY);
  if (descriptor < 0) return CannotUse("open the folder", path);
  std::unique_ptr<BackupFolder> folder(new BackupFolder(path, descriptor));
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return CannotUse("lock", path);
    return Fail(Code::kUnavailable, "another backup into {} is running; wait for it to end",
                Quote(path.native()));
  }
  SHEAF_ASSIGN(const std::vector<fs::path> leftovers, folder->List(kTemporaryNameStart));
  for (const fs::path& file : leftovers) {
    if (IsLeftByBackup(file) && unlink(file.c_str()) != 0) return CannotUse("delete", file);
  }
  return folder;
}

BackupFolder::~BackupFolder() { close(descriptor_); }

Result<fs::path> BackupFolder::Accept(const store::BackupHeader& header) {
  fs::path named = path_ / absl::FormatTime(std::string(kBackupNameFormat),
                                            absl::FromUnixNanos(header.stamp), absl::UTCTimeZone());
  if (rename(unverified().c_str(), named.c_str()) != 0 || fsync(descriptor_) != 0) {
    return CannotUse("write", named);
  }
  return named;
}

Status BackupFolder::Prune(const fs::path& newest, PathView table, std::int64_t count,
                           Report report) const {
  SHEAF_ASSIGN(const std::vector<fs::path> files, List(kBackupNameStart));
  std::int64_t kept = 1;
  for (const fs::path& file : files) {
    if (file == newest || !IsBackupName(file.filename())) continue;
    const auto input = BackupInput::Open(file, "Checking");
    if (input && (*input)->header().table.view() != table) continue;
    if (input && kept == count) {
      if (unlink(file.c_str()) != 0) return CannotUse("delete", file);
      SHEAF_TRY(report(file, {}));
      continue;
    }
    const Status whole = input ? AboutBackup(file, CheckChecksums(**input)) : Fail(input.error());
    if (whole) {
      ++kept;
    } else {
      SHEAF_TRY(report(file, whole));
    }
  }
  return {};
}

Result<std::vector<fs::path>> BackupFolder::List(std::string_view prefix) const {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator next(path_, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    std::error_code ignored;
    if (next->path().filename().native().starts_with(prefix) &&
        fs::is_regular_file(next->symlink_status(ignored))) {
      files.push_back(next->path());
    }
  }
  if (error) return CannotUse("list", path_, error.value());
  std::ranges::sort(files, std::greater<>());
  return files;
}

}  // namespace sheaf::cli

#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "cli/framework/io.h"
#include "store/backup/backup_audit.h"
#include "terminal/progress.h"

// Backups in local files.
namespace sheaf::cli {

// A backup that is being read, whose header is known before any of its bytes are used.
class BackupInput {
 public:
  // "-" is standard input. A terminal shows the progress under `label`.
  static Result<std::unique_ptr<BackupInput>> Open(const std::string& path, std::string_view label);

  const store::BackupHeader& header() const { return header_; }
  std::optional<std::uint64_t> size() const { return file_.size(); }
  // As InputFile's, from the first byte on.
  Result<std::size_t> operator()(std::span<char> buffer);

 private:
  BackupInput(InputFile file, std::string_view label) : file_(std::move(file)), progress_(label) {}

  InputFile file_;
  terminal::ProgressBar progress_;
  store::BackupHeader header_;
  std::string start_;  // What was read to find the header.
  std::uint64_t given_ = 0;
};

// Puts the file's name before an error that is about its content.
Status AboutBackup(const std::string& path, Status status);

// Reads all of the backup into `audit`.
Status AuditBackupFile(const std::string& path, store::BackupAudit& audit);

// "2026-01-02T03:04:05Z".
std::string TimeOfBackup(const store::BackupHeader& header);

// A folder of backups that are named by their times. One process at a time may have it.
class BackupFolder {
 public:
  // Makes it if need be, and removes what an interrupted backup left there.
  static Result<std::unique_ptr<BackupFolder>> Open(const std::filesystem::path& path);
  BackupFolder(const BackupFolder&) = delete;
  ~BackupFolder();

  // Where a backup lies until it has been verified, and stays if that fails. The next replaces it.
  std::filesystem::path unverified() const { return path_ / "unverified.sheaf"; }
  // Gives that backup its name, durably.
  Result<std::filesystem::path> Accept(const store::BackupHeader& header);

  // Leaves `newest` and the `count` - 1 latest others whose checksums hold, and deletes those that
  // are older. Only backups of the same table, or of a whole store, count or go. It tells `report`
  // of each that it deletes, and of each that is damaged, which stays.
  using Report = absl::FunctionRef<Status(const std::filesystem::path&, const Status& damage)>;
  Status Prune(const std::filesystem::path& newest, PathView table, std::int64_t count,
               Report report) const;

 private:
  BackupFolder(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  // Its regular files whose names start so, in falling order of name.
  Result<std::vector<std::filesystem::path>> List(std::string_view prefix) const;

  const std::filesystem::path path_;
  const int descriptor_;
};

}  // namespace sheaf::cli

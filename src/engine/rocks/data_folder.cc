#include "engine/rocks/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "engine/engine.h"
#include "engine/rocks/sync_mark.h"

namespace sheaf::engine::rocks {
namespace {

namespace fs = std::filesystem;

constexpr char kFormatFile[] = "FORMAT";
constexpr char kFormatDraft[] = "FORMAT.new";

std::string FormatLine(int format) { return fmt::format("sheaf {}", format); }

Failure Unusable(const std::string& path, int error) {
  const std::array wrong_folder = {EACCES, EEXIST,  ELOOP, ENAMETOOLONG,
                                   ENOENT, ENOTDIR, EPERM, EROFS};
  return Fail(
      std::ranges::count(wrong_folder, error) != 0 ? Code::kInvalidArgument : Code::kStorage,
      "cannot use '{}' as the data folder: {}. Choose a writable folder with --data", path,
      std::strerror(error));
}

bool Sync(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  return synced;
}

// A new folder survives a power cut only once its parent is synced.
Status CreateDurably(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error)) return {};
  SHEAF_TRY(CreateDurably(folder.parent_path()));
  fs::create_directory(folder, error);
  if (error) return Unusable(folder, error.value());
  if (!Sync(folder.parent_path())) return Unusable(folder, errno);
  return {};
}

}  // namespace

Result<DataFolder> DataFolder::Claim(const std::string& path, int newest) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  if (error) return Unusable(path, error.value());
  const bool is_new = !fs::exists(absolute, error);
  SHEAF_TRY(CreateDurably(absolute));
  // Whoever can read the files needs no access key. A file system without modes may refuse this.
  if (is_new) fs::permissions(absolute, fs::perms::owner_all, error);

  SHEAF_ASSIGN(DataFolder folder,
               Lock(path, LOCK_EX, "Stop that one, or choose another folder with --data"));
  SHEAF_TRY(fs::exists(absolute / kFormatFile, error) ? folder.ReadFormat(newest)
                                                      : folder.Initialize());
  if (folder.IsBlank()) SHEAF_TRY(CreateDurably(absolute / "rocksdb"));
  return folder;
}

Result<DataFolder> DataFolder::Borrow(const std::string& path, int newest) {
  if (std::error_code error; !fs::exists(fs::path(path) / kFormatFile, error) && !error) {
    return Invalid("'{}' is not a Sheaf store: it has no {} file. Name the data folder with --data",
                   path, kFormatFile);
  }
  SHEAF_ASSIGN(DataFolder folder, Lock(path, LOCK_SH, "Stop that first"));
  SHEAF_TRY(folder.ReadFormat(newest));
  return folder;
}

Result<DataFolder> DataFolder::Lock(const std::string& path, int how, std::string_view remedy) {
  DataFolder folder(path, open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.descriptor_ >= 0 && flock(folder.descriptor_, how | LOCK_NB) == 0) return folder;
  if (errno != EWOULDBLOCK) return Unusable(path, errno);
  return Fail(Code::kUnavailable,
              "the data folder '{}' is in use by another Sheaf server or command. {}", path,
              remedy);
}

bool DataFolder::IsBlank() const {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(rocksdb_path(), error)) {
    const fs::path name = entry.path().filename();
    if (name == "CURRENT" || name.extension() == ".sst" || name.extension() == ".log") return false;
  }
  return (!error || error == std::errc::no_such_file_or_directory) && SyncMark::Read(path_) == 0;
}

DataFolder::~DataFolder() {
  if (descriptor_ >= 0) close(descriptor_);
}

Status DataFolder::RaiseFormat(int version) {
  if (format_ >= version) return {};
  const std::lock_guard lock(raising_);
  if (format_ >= version || WriteFormat(version)) return {};
  const int cause = errno;
  return Fail(
      cause == ENOSPC || cause == EDQUOT ? Code::kNoSpace : Code::kStorage,
      "cannot write the file {} in the data folder: {}. Nothing was changed; check its disk",
      kFormatFile, std::strerror(cause));
}

Status DataFolder::ReadFormat(int newest) {
  std::ifstream file(fs::path(path_) / kFormatFile);
  if (!file) return Unusable(path_, errno);
  std::string found;
  std::getline(file, found);
  for (format_ = kFirstFormat; format_ <= newest; ++format_) {
    if (Trim(found) == FormatLine(format_)) return {};
  }
  return Fail(Code::kStorage,
              "the store in '{}' has the unknown format version {}; this release reads up to '{}'. "
              "Nothing was changed. Open it with the release that wrote it, or a newer one",
              path_, Quote(found), FormatLine(newest));
}

Status DataFolder::Initialize() {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    const fs::path name = entry.path().filename();
    if (name == "lost+found" || name == kFormatDraft) continue;
    return Invalid(
        "the folder '{}' is not empty and is not a Sheaf store: it has no {} file. Nothing was "
        "changed. Choose an empty or new folder with --data",
        path_, kFormatFile);
  }
  return WriteFormat(kFirstFormat) ? Status() : Unusable(path_, errno);
}

bool DataFolder::WriteFormat(int version) {
  const fs::path draft = fs::path(path_) / kFormatDraft;
  if (!(std::ofstream(draft) << FormatLine(version) << '\n'
                             << std::flush) ||
      !Sync(draft) || renameat(descriptor_, kFormatDraft, descriptor_, kFormatFile) != 0 ||
      fsync(descriptor_) != 0) {
    return false;
  }
  format_ = version;
  return true;
}

}  // namespace sheaf::engine::rocks

#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "base/result.h"

namespace sheaf::engine::rocks {

// This process's exclusive claim on a folder that holds a store of a format up to `newest`.
class DataFolder {
 public:
  // Makes a missing or empty folder into a store. Any other that it refuses is left untouched.
  static Result<DataFolder> Claim(const std::string& path, int newest);
  // For reading a store that exists. It changes nothing, and keeps servers out.
  static Result<DataFolder> Borrow(const std::string& path, int newest);

  DataFolder(DataFolder&& other) noexcept
      : path_(std::move(other.path_)),
        descriptor_(std::exchange(other.descriptor_, -1)),
        format_(other.format()) {}
  ~DataFolder();

  std::string rocksdb_path() const { return path_ + "/rocksdb"; }
  // Whether RocksDB has never stored anything there. Otherwise it must not make a new database,
  // which would take the files of the old one for garbage.
  bool IsBlank() const;

  // As Engine's. Both are safe to use from any thread.
  int format() const { return format_; }
  Status RaiseFormat(int version);

 private:
  DataFolder(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  static Result<DataFolder> Lock(const std::string& path, int how, std::string_view remedy);
  Status ReadFormat(int newest);
  Status Initialize();
  // Replaces the mark atomically and durably. If it fails, errno says why.
  bool WriteFormat(int version);

  std::string path_;
  int descriptor_;
  std::atomic<int> format_ = 0;
  std::mutex raising_;
};

}  // namespace sheaf::engine::rocks

#pragma once

#include <string>
#include <utility>

#include "base/result.h"

namespace sheaf::engine {

// This process's exclusive claim on a folder that holds a store of a known format.
class DataFolder {
 public:
  // Makes a missing or empty folder into a store. Any other that it refuses is left untouched.
  static Result<DataFolder> Claim(const std::string& path, int format);
  // For reading a store that exists. It changes nothing, and keeps servers out.
  static Result<DataFolder> Borrow(const std::string& path, int format);

  DataFolder(DataFolder&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~DataFolder();

  std::string rocksdb_path() const { return path_ + "/rocksdb"; }
  // Whether RocksDB has never stored anything there. Otherwise it must not make a new database,
  // which would take the files of the old one for garbage.
  bool IsBlank() const;

 private:
  DataFolder(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  static Result<DataFolder> Lock(const std::string& path, int how, std::string_view remedy);
  Status CheckFormat(int format) const;
  Status Initialize(int format) const;

  std::string path_;
  int descriptor_;
};

}  // namespace sheaf::engine

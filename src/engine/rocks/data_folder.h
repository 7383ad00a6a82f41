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

  DataFolder(DataFolder&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~DataFolder();

  std::string rocksdb_path() const { return path_ + "/rocksdb"; }

 private:
  DataFolder(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  Status CheckFormat(const std::string& expected) const;
  Status Initialize(const std::string& format_line) const;

  std::string path_;
  int descriptor_;
};

}  // namespace sheaf::engine

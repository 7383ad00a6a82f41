#pragma once

#include <condition_variable>
#include <map>
#include <set>
#include <thread>

#include "mount/attribute_guard.h"
#include "mount/file.h"

namespace sheaf::mount {

// What setattr asks for. What is not set stays.
struct Changes {
  std::optional<std::uint64_t> size;
  std::optional<std::uint32_t> mode;
  std::optional<std::uint32_t> uid;
  std::optional<std::uint32_t> gid;
  std::optional<Nanos> modified;
  std::optional<Nanos> accessed;
};

// A file, directory or symbolic link that is to be made.
struct NewEntry {
  std::uint32_t mode = 0;  // With the type.
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::string_view link_to;
};

// The operations of the file system, free of FUSE's types. A node that is returned has one more
// lookup for the kernel to forget. Safe to use from any thread.
class FileSystem {
 public:
  FileSystem(Server& server, Path root_path, FileStatus root)
      : context_{server, Tree(std::move(root_path), std::move(root))} {}

  // Starts sending, twice a second, the writes that nobody syncs.
  void Start();
  // Sends what is left in the files that are still open.
  Status Finish();

  Context& context() { return context_; }
  Tree& tree() { return context_.tree; }
  std::shared_ptr<File> FileOf(Node& node);
  AttributeGuard& guard() { return guard_; }

  // The kernel opens a file by a lookup and then an open, and repeats both only once if the file
  // was replaced in between. So the lookup that the `caller` repeats holds the file open for it.
  Result<Node*> Lookup(Node& parent, std::string_view name, pid_t caller);
  // Asks the server for the file's latest status.
  Result<std::unique_ptr<File::Handle>> Open(Node& node, bool writes, pid_t caller);

  Result<Node*> Create(Node& parent, std::string_view name, const NewEntry& entry);
  Status Remove(Node& parent, std::string_view name, bool is_directory);
  Status Rename(Node& parent, std::string_view name, Node& new_parent, std::string_view new_name,
                bool overwrite);

  Result<FileStatus> Stat(Node& node);
  Status Change(Node& node, const Changes& changes);
  Result<std::string> ReadLink(Node& node);
  Status Write(File::Handle& handle, std::uint64_t offset, std::string_view bytes, bool appends);

  // Each name ends in a NUL.
  Result<std::string> AttributeNames(Node& node);
  Result<std::optional<std::string>> Attribute(Node& node, std::string_view name);

 private:
  using Files = std::set<std::shared_ptr<File>>;

  struct Retry {
    Instant since;
    std::unique_ptr<File::Handle> held;
  };

  void FlushPeriodically(const std::stop_token& stop);
  // Returns false if the caller is repeating an open, and the file is gone again.
  bool HoldForRetry(Node& node, pid_t caller);

  Context context_;
  AttributeGuard guard_{context_};
  std::mutex mutex_;
  Files written_;  // Those that may have a batch filling or travelling.
  std::map<pid_t, Retry> retries_;
  std::jthread sender_;
};

}  // namespace sheaf::mount

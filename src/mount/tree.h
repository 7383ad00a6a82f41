#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "mount/server.h"

namespace sheaf::mount {

// How long the mount and the kernel together may cache a status from the server.
inline constexpr std::chrono::milliseconds kStatusTtl{900};

class File;

// An inode that the kernel knows. A file's node stands for one item, and goes stale when another
// takes its name. A directory's node stands for whichever directory has its path.
class Node : public std::enable_shared_from_this<Node> {
 public:
  explicit Node(FileStatus status)
      : id(status.id), is_directory(status.is_directory()), status_(std::move(status)) {}

  const std::int64_t id;
  const bool is_directory;
  // Rises whenever the body may have changed.
  std::atomic<std::uint32_t> generation = 0;
  // Whether this mount removed or replaced the file.
  std::atomic<bool> is_removed = false;

 private:
  friend class Tree;

  std::shared_ptr<Node> parent_;  // Null for the root, and once it has lost its name.
  std::string name_;
  FileStatus status_;
  Instant changed_;           // When this mount last changed it, or a directory's entries.
  std::uint32_t unsent_ = 0;  // Batches of writes that the server has not answered.
  std::uint64_t lookups_ = 0;
  std::weak_ptr<File> file_;
};

// The nodes by name, and what is known of each. Replies arrive in any order, so a status counts
// only if it was asked for after all that the node already shows. Safe to use from any thread.
class Tree {
 public:
  Tree(Path root_path, FileStatus root)
      : root_path_(std::move(root_path)), root_(std::make_shared<Node>(std::move(root))) {}

  Node& root() const { return *root_; }
  // Whether the node's entries are containers.
  bool HoldsContainers(const Node& node) const {
    return &node == root_.get() && root_path_.view().empty();
  }

  // Calls `request` with the path of the node, or of `name` in it, and lets no rename overlap.
  template <typename Request>
  auto AtPath(const Node& node, std::string_view name, Request request)
      -> decltype(request(PathView())) {
    const absl::ReaderMutexLock lock(&renaming_);
    SHEAF_ASSIGN(const Path path, PathOf(node, name));
    return request(path.view());
  }
  Result<Path> PathOf(const Node& node, std::string_view name) const;

  // The node for this status of `name`, with one more lookup for the kernel to Forget.
  Node& Enter(Node& parent, std::string_view name, const FileStatus& status);
  void Forget(Node& node, std::uint64_t lookups);
  // Null if the kernel does not know the name.
  std::shared_ptr<Node> Find(const Node& parent, std::string_view name) const;
  void Remove(Node& parent, std::string_view name);
  // Runs `request` with both paths while no other is in use, and follows it if it succeeds.
  Status Rename(Node& parent, std::string_view name, Node& new_parent, std::string_view new_name,
                absl::FunctionRef<Status(PathView, PathView)> request);

  FileStatus StatusOf(const Node& node) const;
  // The same, unless it is time to ask the server.
  std::optional<FileStatus> FreshStatusOf(const Node& node) const;
  void Observe(Node& node, const FileStatus& status);
  // Notes a change by this mount, and lets `edit` show it until the server is asked again.
  void NoteChange(Node& node, absl::FunctionRef<void(FileStatus&)> edit);
  void NoteChange(Node& node);
  bool ChangedSince(const Node& node, Instant instant) const;
  // While a batch of writes is unsent, the status that the server reports is out of date.
  void BeginBatch(Node& node);
  void EndBatch(Node& node);

  // The node's one File, which lasts while anybody holds it.
  std::shared_ptr<File> FileOf(Node& node, absl::FunctionRef<std::shared_ptr<File>()> make);

 private:
  using Place = std::pair<const Node*, std::string_view>;

  // These need `mutex_`.
  Node* At(const Node& parent, std::string_view name) const;
  void Attach(Node& node, Node& parent, std::string_view name);
  void Detach(Node* node);
  static void Update(Node& node, const FileStatus& status);

  const Path root_path_;
  const std::shared_ptr<Node> root_;
  // A std::shared_mutex would let a stream of requests starve a rename.
  absl::Mutex renaming_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<const Node*, std::shared_ptr<Node>> known_;
  absl::flat_hash_map<Place, Node*> named_;  // A key refers to its node's name.
};

}  // namespace sheaf::mount

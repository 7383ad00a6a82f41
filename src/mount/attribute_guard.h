#pragma once

#include <absl/container/flat_hash_set.h>
#include <sys/types.h>

#include <map>
#include <mutex>

#include "mount/context.h"

namespace sheaf::mount {

// Programs take a file's bytes for all of it. So those that move or save a file by writing a copy
// and then deleting the original would destroy an item's attributes. This recognises the step that
// deletes, which the mount then refuses with EPERM. An errno cannot name a cause, so each Forbids
// method logs one when it returns true. Safe to use from any thread.
class AttributeGuard {
 public:
  explicit AttributeGuard(Context& context) : context_(context) {}

  // For a rename between containers, whose EXDEV would make `mv` copy and delete: whether this is
  // an item with attributes, or a directory with one anywhere below it.
  Result<bool> ForbidsCopyingAway(Node& parent, std::string_view name);

  // For a rename: whether a file without attributes would replace an item that has some.
  Result<bool> ForbidsReplacing(Node& parent, std::string_view name, Node& new_parent,
                                std::string_view new_name);

  // The kernel answers a move to another file system by itself. All that the mount sees is that a
  // process reads an item and then deletes it, which `rm` never does.
  Status NoteRead(const Node& file, pid_t caller);
  // Whether the caller has read this item. For a schema, whether it has read any item.
  bool ForbidsRemoval(Node& parent, std::string_view name, pid_t caller);
  // The same for a rename to "name~", with which an editor makes way for the file that it writes.
  // Editors answer a refusal by writing in place.
  bool ForbidsBackup(Node& parent, std::string_view name, std::string_view new_name, pid_t caller);

  // Call it now and then, before the kernel gives their ids to others.
  void ForgetEndedProcesses();

 private:
  // The first item with attributes below a directory, or the first declared table: a copy would
  // lack its definition, and the items that listings leave out.
  Result<std::optional<Path>> FindAttributes(PathView directory);
  // False for null. It asks the server if the last reply left the attributes out.
  Result<bool> HasAttributes(const Node* node);
  void LogRefusal(const Node& parent, std::string_view name, std::string_view reason) const;

  Context& context_;
  std::mutex mutex_;
  // For each process, the Ids of the items with attributes that it has opened to read.
  std::map<pid_t, absl::flat_hash_set<std::int64_t>> read_;
};

}  // namespace sheaf::mount

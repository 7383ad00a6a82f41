#include "mount/attribute_guard.h"

#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "model/names.h"

namespace sheaf::mount {

Result<bool> AttributeGuard::ForbidsCopyingAway(Node& parent, std::string_view name) {
  SHEAF_ASSIGN(const Path path, context_.tree.PathOf(parent, name));
  SHEAF_ASSIGN(const FileStatus status, context_.server.GetStatus(path));
  std::optional<Path> item;
  if (status.is_directory()) {
    SHEAF_ASSIGN(item, FindAttributes(path));
  } else if (status.has_attributes()) {
    item = path;
  }
  if (!item) return false;
  LogRefusal(parent, name,
             fmt::format("a copy in another container would lack the attributes of {}; move it "
                         "within its own",
                         Quote(item->view().text())));
  return true;
}

Result<std::optional<Path>> AttributeGuard::FindAttributes(PathView directory) {
  SHEAF_ASSIGN(const bool is_declared, context_.server.IsDeclaredTable(directory));
  if (is_declared) return Path(directory);
  for (std::string after;;) {
    SHEAF_ASSIGN(const Page page, context_.server.List(directory, after));
    for (const auto& [name, status] : page.entries) {
      Path path(directory);
      SHEAF_TRY(path.AppendName(name));
      if (status.has_attributes()) return path;
      if (!status.is_directory()) continue;
      SHEAF_ASSIGN(std::optional<Path> item, FindAttributes(path));
      if (item) return item;
    }
    if (!page.more) return std::nullopt;
    after = page.entries.back().name;
  }
}

Result<bool> AttributeGuard::ForbidsReplacing(Node& parent, std::string_view name, Node& new_parent,
                                              std::string_view new_name) {
  SHEAF_ASSIGN(const bool loses, HasAttributes(context_.tree.Find(new_parent, new_name).get()));
  if (!loses) return false;
  SHEAF_ASSIGN(const bool brings, HasAttributes(context_.tree.Find(parent, name).get()));
  if (brings) return false;
  LogRefusal(new_parent, new_name,
             "a file renamed over it would destroy its attributes; write it in place, or remove it "
             "first");
  return true;
}

Status AttributeGuard::NoteRead(const Node& file, pid_t caller) {
  SHEAF_ASSIGN(const bool has_attributes, HasAttributes(&file));
  // All callers outside this process's PID namespace have the id 0.
  if (caller == 0 || !has_attributes) return {};
  const std::lock_guard lock(mutex_);
  read_[caller].insert(file.id);
  return {};
}

bool AttributeGuard::ForbidsRemoval(Node& parent, std::string_view name, pid_t caller) {
  const std::shared_ptr<Node> node = context_.tree.Find(parent, name);
  {
    const std::lock_guard lock(mutex_);
    const auto read = read_.find(caller);
    if (!node || read == read_.end()) return false;
    if (!read->second.contains(node->id) && !IsSchemaFile(name)) return false;
  }
  LogRefusal(parent, name,
             "the program seems to have made a copy, which lacks attributes; to delete it all the "
             "same, use `rm`");
  return true;
}

bool AttributeGuard::ForbidsBackup(Node& parent, std::string_view name, std::string_view new_name,
                                   pid_t caller) {
  return new_name == fmt::format("{}~", name) && ForbidsRemoval(parent, name, caller);
}

void AttributeGuard::ForgetEndedProcesses() {
  const std::lock_guard lock(mutex_);
  std::erase_if(read_, [](const auto& read) { return kill(read.first, 0) != 0 && errno == ESRCH; });
}

Result<bool> AttributeGuard::HasAttributes(const Node* node) {
  if (node == nullptr || node->is_directory || node->is_removed) return false;
  const FileStatus known = context_.tree.StatusOf(*node);
  if (known.attributes) return known.has_attributes();
  const Result<FileStatus> status = context_.tree.AtPath(
      *node, {}, [&](PathView path) { return context_.server.GetStatus(path); });
  if (!status && status.error().code == Code::kNotFound) return false;
  SHEAF_TRY(status);
  return status->has_attributes();
}

void AttributeGuard::LogRefusal(const Node& parent, std::string_view name,
                                std::string_view reason) const {
  const Result<Path> path = context_.tree.PathOf(parent, name);
  LogWarning(
      fmt::format("{} stays as it is: {}", Quote(path ? path->view().text() : name), reason));
}

}  // namespace sheaf::mount

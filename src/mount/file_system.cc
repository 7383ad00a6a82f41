#include "mount/file_system.h"

#include "base/text.h"
#include "model/names.h"

namespace sheaf::mount {
namespace {

using client::JsonObject;

constexpr std::chrono::milliseconds kSendInterval{500};
constexpr std::chrono::seconds kRetryTimeout{5};

// The members of SetStatus.
JsonObject MembersOf(const Changes& changes) {
  JsonObject members;
  if (changes.mode) members.Int("Mode", *changes.mode & ALLPERMS);
  if (changes.uid) members.Int("Uid", *changes.uid);
  if (changes.gid) members.Int("Gid", *changes.gid);
  if (changes.modified) members.Int("Modified", *changes.modified);
  if (changes.accessed) members.Int("Accessed", *changes.accessed);
  return members;
}

}  // namespace

void FileSystem::Start() {
  sender_ = std::jthread([this](const std::stop_token& stop) { FlushPeriodically(stop); });
}

void FileSystem::FlushPeriodically(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (!stopped.wait_for(lock, stop, kSendInterval, [&] { return stop.stop_requested(); })) {
    std::erase_if(written_, [](const std::shared_ptr<File>& file) { return file->SendIfIdle(); });
    std::erase_if(retries_,
                  [](const auto& retry) { return Now() - retry.second.since > kRetryTimeout; });
    guard_.ForgetEndedProcesses();
  }
}

Status FileSystem::Finish() {
  sender_ = {};
  Status outcome;
  for (const std::shared_ptr<File>& file : std::exchange(written_, {})) {
    if (Status synced = file->Sync(); !synced) {
      outcome = Within("the last writes to a file that was still open are lost", synced.error());
    }
  }
  return outcome;
}

std::shared_ptr<File> FileSystem::FileOf(Node& node) {
  return tree().FileOf(node,
                       [&] { return std::make_shared<File>(context_, node.shared_from_this()); });
}

Result<Node*> FileSystem::Lookup(Node& parent, std::string_view name, pid_t caller) {
  if (!CheckName(name) || (tree().HoldsContainers(parent) && !CheckContainerName(name))) {
    return Fail(Code::kNotFound);
  }
  const auto request = [&](PathView path) -> Result<Node*> {
    SHEAF_ASSIGN(const FileStatus status, context_.server.GetStatus(path));
    return &tree().Enter(parent, name, status);
  };
  while (true) {
    SHEAF_ASSIGN(Node* const node, tree().AtPath(parent, name, request));
    if (node->is_directory || HoldForRetry(*node, caller)) return node;
    tree().Forget(*node, 1);
  }
}

bool FileSystem::HoldForRetry(Node& node, pid_t caller) {
  if (const std::lock_guard lock(mutex_); !retries_.contains(caller)) return true;
  auto held = std::make_unique<File::Handle>(FileOf(node), /*writes=*/false);
  if (held->file()->is_gone()) return false;
  const std::lock_guard lock(mutex_);
  if (const auto retry = retries_.find(caller); retry != retries_.end())
    retry->second.held = std::move(held);
  return true;
}

Result<std::unique_ptr<File::Handle>> FileSystem::Open(Node& node, bool writes, pid_t caller) {
  auto handle = std::make_unique<File::Handle>(FileOf(node), writes);
  const Result<FileStatus> status =
      handle->file()->is_gone() ? Fail(Code::kStaleToken) : handle->file()->Refresh();
  const std::lock_guard lock(mutex_);
  retries_.erase(caller);
  if (status) return handle;
  if (status.error().code == Code::kStaleToken) retries_[caller].since = Now();
  return Fail(status.error());
}

Result<Node*> FileSystem::Create(Node& parent, std::string_view name, const NewEntry& entry) {
  JsonObject members = MembersOf({.mode = entry.mode, .uid = entry.uid, .gid = entry.gid});
  if (S_ISLNK(entry.mode)) members.String("LinkTo", entry.link_to);
  return tree().AtPath(parent, name, [&](PathView path) -> Result<Node*> {
    SHEAF_ASSIGN(FileStatus status,
                 context_.server.Change("Create", {path, S_ISDIR(entry.mode)}, members));
    status.asked = Now();
    status.attributes = std::make_shared<std::string>();
    // Another client may have removed what the name stood for.
    tree().Remove(parent, name);
    return &tree().Enter(parent, name, status);
  });
}

Status FileSystem::Remove(Node& parent, std::string_view name, bool is_directory) {
  const auto request = [&] {
    return tree().AtPath(parent, name, [&](PathView path) -> Status {
      SHEAF_TRY(context_.server.Delete({path, is_directory}));
      tree().Remove(parent, name);
      return {};
    });
  };
  const std::shared_ptr<Node> node = tree().Find(parent, name);
  return node && !node->is_directory ? FileOf(*node)->Remove(request) : request();
}

Status FileSystem::Rename(Node& parent, std::string_view name, Node& new_parent,
                          std::string_view new_name, bool overwrite) {
  const std::shared_ptr<Node> source = tree().Find(parent, name);
  if (!source) return Fail(Code::kStaleToken);
  // Others must not find the new name without the bytes that were written under the old one.
  if (!source->is_directory) SHEAF_TRY(FileOf(*source)->Sync());
  const auto request = [&] {
    return tree().Rename(parent, name, new_parent, new_name, [&](PathView from, PathView to) {
      return context_.server.Rename({from, source->is_directory}, to, overwrite);
    });
  };
  const std::shared_ptr<Node> target = tree().Find(new_parent, new_name);
  return target && !target->is_directory ? FileOf(*target)->Remove(request) : request();
}

Result<FileStatus> FileSystem::Stat(Node& node) {
  if (std::optional<FileStatus> known = tree().FreshStatusOf(node)) return *std::move(known);
  return node.is_directory ? context_.Refresh(node) : FileOf(node)->Refresh();
}

Status FileSystem::Change(Node& node, const Changes& changes) {
  if (changes.size) {
    SHEAF_TRY(FileOf(node)->Change("Truncate", JsonObject().Int("Size", *changes.size),
                                   [&](FileStatus& status) { status.size = *changes.size; }));
  }
  const JsonObject members = MembersOf(changes);
  if (members.empty()) return {};
  if (!node.is_directory) {
    return FileOf(node)->Change("SetStatus", members, [&](FileStatus& status) {
      if (changes.mode) status.mode = (status.mode & S_IFMT) | (*changes.mode & ALLPERMS);
      status.uid = changes.uid.value_or(status.uid);
      status.gid = changes.gid.value_or(status.gid);
      status.modified = changes.modified.value_or(status.modified);
      status.accessed = changes.accessed.value_or(status.accessed);
    });
  }
  SHEAF_ASSIGN(FileStatus changed, tree().AtPath(node, {}, [&](PathView path) {
    return context_.server.Change("SetStatus", client::Directory(path), members);
  }));
  changed.asked = Now();
  tree().Observe(node, changed);
  return {};
}

Result<std::string> FileSystem::ReadLink(Node& node) {
  std::string target(limits::kLinkTargetBytes, '\0');
  SHEAF_ASSIGN(const std::size_t size, context_.Read(node, 0, target));
  target.resize(size);
  return target;
}

Status FileSystem::Write(File::Handle& handle, std::uint64_t offset, std::string_view bytes,
                         bool appends) {
  if (offset + bytes.size() > limits::kFileBytes) return Fail(Code::kTooLarge);
  SHEAF_TRY(handle.Write(offset, bytes, appends));
  const std::lock_guard lock(mutex_);
  written_.insert(handle.file());
  return {};
}

Result<std::string> FileSystem::AttributeNames(Node& node) {
  if (node.is_directory) return std::string();
  SHEAF_ASSIGN(FileStatus status, Stat(node));
  if (!status.attributes) {
    SHEAF_ASSIGN(status, FileOf(node)->Refresh());
  }
  return status.attributes ? *status.attributes : std::string();
}

Result<std::optional<std::string>> FileSystem::Attribute(Node& node, std::string_view name) {
  SHEAF_ASSIGN(const std::string names, AttributeNames(node));
  for (std::string_view rest = names; !rest.empty();) {
    if (TakeUntil(rest, '\0') != name) continue;
    return tree().AtPath(node, {}, [&](PathView path) {
      return context_.server.GetAttribute(path, name.substr(kAttributePrefix.size()));
    });
  }
  return std::nullopt;
}

}  // namespace sheaf::mount

#include "mount/tree.h"

namespace sheaf::mount {

Result<Path> Tree::PathOf(const Node& node, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> names;
  if (!name.empty()) names.push_back(name);
  for (const Node* step = &node; step != root_.get(); step = step->parent_.get()) {
    if (!step->parent_) return Fail(node.is_directory ? Code::kNotFound : Code::kStaleToken);
    names.push_back(step->name_);
  }
  Path path = root_path_;
  for (; !names.empty(); names.pop_back()) SHEAF_TRY(path.AppendName(names.back()));
  return path;
}

Node& Tree::Enter(Node& parent, std::string_view name, const FileStatus& status) {
  const std::lock_guard lock(mutex_);
  Node* node = At(parent, name);
  const bool same = node != nullptr && node->is_directory == status.is_directory() &&
                    (node->is_directory || node->id == status.id);
  if (same) {
    Update(*node, status);
  } else if (node == nullptr || std::max(node->changed_, node->status_.asked) < status.asked) {
    Detach(node);
    auto made = std::make_shared<Node>(status);
    node = made.get();
    known_.emplace(node, std::move(made));
    Attach(*node, parent, name);
  }
  ++node->lookups_;
  return *node;
}

void Tree::Forget(Node& node, std::uint64_t lookups) {
  const std::lock_guard lock(mutex_);
  if (&node == root_.get()) return;
  node.lookups_ -= lookups;
  if (node.lookups_ > 0) return;
  Detach(&node);
  known_.erase(&node);
}

std::shared_ptr<Node> Tree::Find(const Node& parent, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  Node* const node = At(parent, name);
  return node != nullptr ? node->shared_from_this() : nullptr;
}

void Tree::Remove(Node& parent, std::string_view name) {
  const std::lock_guard lock(mutex_);
  Detach(At(parent, name));
  parent.changed_ = Now();
}

Status Tree::Rename(Node& parent, std::string_view name, Node& new_parent,
                    std::string_view new_name,
                    absl::FunctionRef<Status(PathView, PathView)> request) {
  const absl::WriterMutexLock alone(&renaming_);
  SHEAF_ASSIGN(const Path from, PathOf(parent, name));
  SHEAF_ASSIGN(const Path to, PathOf(new_parent, new_name));
  SHEAF_TRY(request(from, to));

  const std::lock_guard lock(mutex_);
  parent.changed_ = new_parent.changed_ = Now();
  Node* const node = At(parent, name);
  Detach(node);
  Detach(At(new_parent, new_name));
  if (node != nullptr) {
    Attach(*node, new_parent, new_name);
    node->changed_ = Now();
  }
  return {};
}

FileStatus Tree::StatusOf(const Node& node) const {
  const std::lock_guard lock(mutex_);
  return node.status_;
}

std::optional<FileStatus> Tree::FreshStatusOf(const Node& node) const {
  const std::lock_guard lock(mutex_);
  const FileStatus& status = node.status_;
  // A change of a directory's entries leaves its status alone.
  const bool outdated = !node.is_directory && node.changed_ > status.asked && node.unsent_ == 0;
  if (outdated || Now() - status.answered >= kStatusTtl) return std::nullopt;
  return status;
}

void Tree::Observe(Node& node, const FileStatus& status) {
  const std::lock_guard lock(mutex_);
  Update(node, status);
}

void Tree::NoteChange(Node& node, absl::FunctionRef<void(FileStatus&)> edit) {
  const std::lock_guard lock(mutex_);
  edit(node.status_);
  node.changed_ = Now();
  ++node.generation;
}

void Tree::NoteChange(Node& node) {
  NoteChange(node, [](FileStatus&) {});
}

bool Tree::ChangedSince(const Node& node, Instant instant) const {
  const std::lock_guard lock(mutex_);
  return node.changed_ > instant;
}

void Tree::BeginBatch(Node& node) {
  const std::lock_guard lock(mutex_);
  ++node.unsent_;
}

void Tree::EndBatch(Node& node) {
  const std::lock_guard lock(mutex_);
  --node.unsent_;
  node.changed_ = Now();
  ++node.generation;
}

std::shared_ptr<File> Tree::FileOf(Node& node, absl::FunctionRef<std::shared_ptr<File>()> make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<File> file = node.file_.lock();
  if (!file) node.file_ = file = make();
  return file;
}

Node* Tree::At(const Node& parent, std::string_view name) const {
  const auto found = named_.find(Place(&parent, name));
  return found != named_.end() ? found->second : nullptr;
}

void Tree::Attach(Node& node, Node& parent, std::string_view name) {
  node.parent_ = parent.shared_from_this();
  node.name_ = name;
  named_.emplace(Place(&parent, node.name_), &node);
}

void Tree::Detach(Node* node) {
  if (node == nullptr || !node->parent_) return;
  named_.erase(Place(node->parent_.get(), node->name_));
  node->parent_.reset();
}

void Tree::Update(Node& node, const FileStatus& status) {
  FileStatus& known = node.status_;
  if (status.asked < known.asked) return;
  if (!node.is_directory && (node.unsent_ > 0 || status.asked < node.changed_)) {
    known.answered = std::max(known.answered, status.answered);
    if (status.attributes) known.attributes = status.attributes;
    return;
  }
  if (status.changed != known.changed) ++node.generation;
  known = status;
}

}  // namespace sheaf::mount

#include "mount/file.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace sheaf::mount {
namespace {

constexpr std::size_t kBatchBytes = 4 * limits::kMiB;
constexpr std::size_t kCopyBytes = limits::kMiB;

Failure LocalFailure() {
  return Fail(Code::kStorage, "the local copy of a removed file: {}", std::strerror(errno));
}

Status WriteLocal(std::FILE* file, std::uint64_t offset, std::string_view bytes) {
  if (pwrite(fileno(file), bytes.data(), bytes.size(), offset) != std::ssize(bytes))
    return LocalFailure();
  return {};
}

}  // namespace

struct File::Batch {
  Batch(Context& context, std::shared_ptr<Node> file, std::optional<std::uint64_t> offset)
      : context(context), node(std::move(file)), offset(offset), share(context.written) {
    context.tree.BeginBatch(*node);
  }
  Batch(const Batch&) = delete;
  ~Batch() { context.tree.EndBatch(*node); }

  Status Send(const std::optional<Sent>& earlier = {}) {
    std::function<Status()> await_earlier;
    if (earlier) {
      // Otherwise a rename could wait for this batch, and the earlier one for the rename.
      earlier->started.wait();
      await_earlier = [&] { return earlier->outcome.get(); };
    }
    return context.tree.AtPath(*node, {}, [&](PathView path) {
      started.set_value();
      return context.server.Write(path, node->id, offset, bytes, await_earlier);
    });
  }

  Context& context;
  const std::shared_ptr<Node> node;
  const std::optional<std::uint64_t> offset;  // None to append.
  std::string bytes;
  Budget::Share share;
  std::promise<void> started;  // Ready once it has its path, or is destroyed.
};

File::Handle::Handle(std::shared_ptr<File> file, bool writes)
    : file_(std::move(file)), writes_(writes), read_ahead_(file_->context_, file_->node_) {
  const std::lock_guard lock(file_->mutex_);
  ++file_->handles_;
  if (writes) file_->AwaitSent();
  losses_at_open_ = losses_reported_ = file_->losses_;
}

File::Handle::~Handle() { --file_->handles_; }

Status File::Handle::Read(std::uint64_t offset, std::size_t size,
                          absl::FunctionRef<void(std::string_view)> deliver) {
  // Once it has delivered, the kernel may release this handle, and with it the file's lock.
  const std::shared_ptr<File> file = file_;
  SHEAF_ASSIGN(bool was_local, file->ReadLocal(offset, size, deliver));
  if (was_local) return {};
  Status read = read_ahead_.Read(offset, size, deliver);
  if (read) return read;
  // It may have been removed meanwhile.
  SHEAF_ASSIGN(was_local, file->ReadLocal(offset, size, deliver));
  return was_local ? Status() : read;
}

Status File::Handle::Write(std::uint64_t offset, std::string_view bytes, bool appends) {
  if (bytes.empty()) return {};
  File& file = *file_;
  const std::lock_guard lock(file.mutex_);
  if (file.local_) {
    SHEAF_TRY(WriteLocal(file.local_.get(), offset, bytes));
  } else if (file.node_->is_removed) {
    return Fail(Code::kStaleToken);
  } else if (losses_reported_ == file.losses_) {
    file.Buffer(offset, bytes, appends);
  }
  if (std::exchange(losses_reported_, file.losses_) != file.losses_) return file.ReportLoss();
  file.context_.tree.NoteChange(*file.node_, [&](FileStatus& status) {
    status.size = std::max(status.size, offset + bytes.size());
    status.modified = status.accessed = SystemClock().Now();
  });
  return {};
}

Status File::Handle::Sync() {
  if (Flush()) return {};
  const std::lock_guard lock(file_->mutex_);
  return file_->ReportLoss();
}

Status File::Handle::Flush() {
  if (!writes_) return {};
  const std::lock_guard lock(file_->mutex_);
  file_->Drain();
  return file_->losses_ == losses_at_open_ ? Status() : Fail(file_->last_loss_);
}

Result<FileStatus> File::Refresh() {
  Result<FileStatus> status =
      node_->is_removed ? Fail(Code::kStaleToken) : context_.Refresh(*node_);
  if (status || status.error().code != Code::kStaleToken) return status;
  // Taking the lock waits for a removal that is under way.
  const std::lock_guard lock(mutex_);
  return node_->is_removed ? context_.tree.StatusOf(*node_) : status;
}

bool File::is_gone() {
  const std::lock_guard lock(mutex_);
  return node_->is_removed && !local_;
}

Status File::Change(std::string_view function, client::JsonObject members,
                    absl::FunctionRef<void(FileStatus&)> edit) {
  const std::lock_guard lock(mutex_);
  Tree& tree = context_.tree;
  if (local_) {
    tree.NoteChange(*node_, edit);
    if (ftruncate(fileno(local_.get()), tree.StatusOf(*node_).size) != 0) return LocalFailure();
    return {};
  }
  Drain();
  members.Int("IfId", node_->id);
  SHEAF_ASSIGN(FileStatus changed, tree.AtPath(*node_, {}, [&](PathView path) {
    return context_.server.Change(function, client::Object(path), members);
  }));
  // A status that was requested before this moment may not show the change.
  changed.asked = Now();
  tree.Observe(*node_, changed);
  return {};
}

Status File::Remove(absl::FunctionRef<Status()> request) {
  const std::lock_guard lock(mutex_);
  Drain();
  LocalFile copy(nullptr, std::fclose);
  if (handles_ > 0) {
    // Without a copy the descriptors go stale, which is no reason to keep the file.
    if (!CopyToLocal(copy)) copy.reset();
  }
  SHEAF_TRY(request());
  local_ = std::move(copy);
  node_->is_removed = true;
  return {};
}

Status File::CopyToLocal(LocalFile& copy) {
  SHEAF_ASSIGN(const FileStatus status, context_.Refresh(*node_));
  if (status.size > limits::kMountKeptFileBytes) return Fail(Code::kTooLarge);
  copy.reset(std::tmpfile());
  if (!copy) return LocalFailure();
  std::string buffer(std::min(kCopyBytes, status.size), '\0');
  // The kernel reports a close late, so the last one may come during the copy.
  for (std::uint64_t offset = 0; offset < status.size && handles_ > 0; offset += buffer.size()) {
    SHEAF_ASSIGN(const std::size_t size, context_.Read(*node_, offset, buffer));
    SHEAF_TRY(WriteLocal(copy.get(), offset, {buffer.data(), size}));
  }
  return handles_ > 0 ? Status() : Fail(Code::kNotFound);
}

Result<bool> File::ReadLocal(std::uint64_t offset, std::size_t size,
                             absl::FunctionRef<void(std::string_view)> deliver) {
  const std::lock_guard lock(mutex_);
  Drain();
  if (!local_) return false;
  std::string buffer(size, '\0');
  const ssize_t got = pread(fileno(local_.get()), buffer.data(), size, offset);
  if (got < 0) return LocalFailure();
  deliver({buffer.data(), static_cast<std::size_t>(got)});
  return true;
}

bool File::SendIfIdle() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  // Outcomes come in order, so the last one decides.
  if (!sent_.empty() &&
      sent_.back().outcome.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return false;
  }
  AwaitSent();
  Send();
  return sent_.empty();
}

Status File::Sync() {
  const std::lock_guard lock(mutex_);
  Drain();
  return has_unreported_loss_ ? Fail(last_loss_) : Status();
}

Failure File::ReportLoss() {
  has_unreported_loss_ = false;
  return Fail(last_loss_);
}

void File::Buffer(std::uint64_t offset, std::string_view bytes, bool appends) {
  const std::uint64_t losses = losses_;
  bool streams = false;
  if (filling_) {
    const std::optional<std::uint64_t> start = filling_->offset;
    const bool continues = appends ? !start : start && *start + filling_->bytes.size() == offset;
    streams = continues && filling_->bytes.size() + bytes.size() > kBatchBytes;
    if (streams || !continues) Send();
  }
  if (losses_ != losses) return;
  if (!filling_) {
    filling_ =
        std::make_shared<Batch>(context_, node_, appends ? std::nullopt : std::optional(offset));
    if (streams) filling_->bytes.reserve(kBatchBytes);
  }
  filling_->bytes.append(bytes);
  filling_->share.Add(bytes.size());
  if (!context_.written.Allows(0)) Drain();
}

void File::Send() {
  AwaitSent(1);
  if (!filling_) return;
  const std::optional<Sent> earlier = sent_.empty() ? std::nullopt : std::optional(sent_.back());
  Sent& sent = sent_.emplace_back(Sent{filling_->started.get_future()});
  sent.outcome = context_.InBackground(
      [batch = std::move(filling_), earlier] { return batch->Send(earlier); });
}

void File::AwaitSent(std::size_t left) {
  while (sent_.size() > left) {
    Status outcome = sent_.front().outcome.get();
    sent_.pop_front();
    RecordOutcome(std::move(outcome));
  }
}

void File::Drain() {
  AwaitSent();
  if (filling_) RecordOutcome(std::exchange(filling_, {})->Send());
}

void File::RecordOutcome(Status outcome) {
  if (outcome) return;
  ++losses_;
  has_unreported_loss_ = true;
  last_loss_ = std::move(outcome.error());
  filling_.reset();
  for (const Sent& dropped : std::exchange(sent_, {})) dropped.outcome.wait();
}

}  // namespace sheaf::mount

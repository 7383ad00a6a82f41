#pragma once

#include <cstdio>
#include <deque>
#include <mutex>

#include "mount/context.h"
#include "mount/read_ahead.h"

namespace sheaf::mount {

// A file's body, shared by all its descriptors. Safe to use from any thread.
//
// 1. Adjacent writes gather in a batch. Two batches travel while a third fills. The later holds
//    back its last byte until the earlier is durable, so the server applies them in order.
// 2. Whatever reads or changes the file at the server first waits for every batch.
// 3. If a batch fails, those behind it are dropped too. Each descriptor that was open for writing
//    then fails its next write, and every later fsync and close.
// 4. If this mount removes the file while it is open, a local copy stands in for it.
class File {
 public:
  // One open file description.
  class Handle {
   public:
    Handle(std::shared_ptr<File> file, bool writes);
    Handle(const Handle&) = delete;
    ~Handle();

    const std::shared_ptr<File>& file() const { return file_; }

    Status Read(std::uint64_t offset, std::size_t size,
                absl::FunctionRef<void(std::string_view)> deliver);
    // Bytes that no descriptor is likely to read again.
    ByteRange TakePassed() { return file_->handles_ == 1 ? read_ahead_.TakePassed() : ByteRange(); }
    // If it `appends`, the bytes go to the end that the server finds, wherever `offset` lies.
    Status Write(std::uint64_t offset, std::string_view bytes, bool appends);
    // Succeeds once all that was written is durable.
    Status Sync();
    // Like Sync, but the writer does not count as told of a loss: child processes also close the
    // descriptors that they inherit, and ignore the outcome.
    Status Flush();

   private:
    const std::shared_ptr<File> file_;
    const bool writes_;
    ReadAhead read_ahead_;
    // The file's count of losses when this was opened, and when a write last reported one.
    std::uint64_t losses_at_open_ = 0;
    std::uint64_t losses_reported_ = 0;
  };

  File(Context& context, std::shared_ptr<Node> node) : context_(context), node_(std::move(node)) {}

  Result<FileStatus> Refresh();
  // Whether this mount removed it without keeping a copy.
  bool is_gone();

  // Calls Truncate or SetStatus. On a removed file, `edit` takes the server's place.
  Status Change(std::string_view function, client::JsonObject members,
                absl::FunctionRef<void(FileStatus&)> edit);
  // Runs a request that removes or replaces the file.
  Status Remove(absl::FunctionRef<Status()> request);

  // Sends the batch that is filling, if that takes no waiting. Returns whether all are answered.
  bool SendIfIdle();
  // Waits for every batch, and fails if one was lost and no writer has been told.
  Status Sync();

 private:
  struct Batch;
  struct Sent {
    std::shared_future<void> started;
    std::shared_future<Status> outcome;
  };
  using LocalFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  // These need `mutex_`.
  void Buffer(std::uint64_t offset, std::string_view bytes, bool appends);
  void Send();
  // Waits until no more than `left` batches travel.
  void AwaitSent(std::size_t left = 0);
  void Drain();
  void RecordOutcome(Status outcome);
  Failure ReportLoss();
  Status CopyToLocal(LocalFile& copy);

  // Returns false if there is no local copy to read.
  Result<bool> ReadLocal(std::uint64_t offset, std::size_t size,
                         absl::FunctionRef<void(std::string_view)> deliver);

  Context& context_;
  const std::shared_ptr<Node> node_;
  std::atomic<std::size_t> handles_ = 0;

  std::mutex mutex_;
  std::shared_ptr<Batch> filling_;
  std::deque<Sent> sent_;
  std::uint64_t losses_ = 0;
  bool has_unreported_loss_ = false;
  Error last_loss_{Code::kStorage};
  LocalFile local_{nullptr, std::fclose};
};

}  // namespace sheaf::mount

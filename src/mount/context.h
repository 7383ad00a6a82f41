#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "base/limits.h"
#include "base/thread_pool.h"
#include "mount/server.h"
#include "mount/tree.h"

namespace sheaf::mount {

// Counts the bytes that all open files hold in buffers of one kind.
class Budget {
 public:
  // Bytes that count until it is destroyed.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    ~Share() { budget_.used_ -= bytes_; }

    void Add(std::size_t bytes) {
      bytes_ += bytes;
      budget_.used_ += bytes;
    }

   private:
    Budget& budget_;
    std::size_t bytes_ = 0;
  };

  bool Allows(std::size_t more) const { return used_ + more <= limits::kMountBufferBytes; }

 private:
  std::atomic<std::size_t> used_ = 0;
};

// What the parts of one mount share.
struct Context {
  static constexpr std::size_t kBackgroundThreads = 16;

  // Runs `request` on another thread. It takes no lock but the tree's, and waits only for earlier
  // requests.
  std::future<Status> InBackground(std::function<Status()> request) {
    // The future would keep `request` alive, and with it the buffer that it holds.
    auto task = std::make_shared<std::packaged_task<Status()>>(
        [request = std::move(request)]() mutable { return std::exchange(request, {})(); });
    std::future<Status> outcome = task->get_future();
    pool.Submit([task](std::size_t) { (*task)(); });
    return outcome;
  }

  Result<std::size_t> Read(const Node& file, std::uint64_t offset, std::span<char> buffer) {
    return tree.AtPath(file, {},
                       [&](PathView path) { return server.Read(path, file.id, offset, buffer); });
  }

  // Asks the server, and tells the tree. kStaleToken if a file's name now leads to no file or to
  // another, which makes the kernel look the name up again.
  Result<FileStatus> Refresh(Node& node) {
    const Result<FileStatus> status =
        tree.AtPath(node, {}, [&](PathView path) { return server.GetStatus(path); });
    if (!status && status.error().code == Code::kNotFound && !node.is_directory) {
      return Fail(Code::kStaleToken);
    }
    SHEAF_TRY(status);
    if (node.is_directory ? !status->is_directory() : status->id != node.id)
      return Fail(Code::kStaleToken);
    tree.Observe(node, *status);
    return tree.StatusOf(node);
  }

  Server& server;
  Tree tree;
  Budget written;
  Budget read;
  ThreadPool pool{kBackgroundThreads};
};

}  // namespace sheaf::mount

#pragma once

#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "client/client.h"

namespace sheaf::mount {

using Instant = std::chrono::steady_clock::time_point;
inline Instant Now() { return std::chrono::steady_clock::now(); }

// What the server said of an item or a directory.
struct FileStatus {
  std::int64_t id = 0;  // Lasts through writes and renames.
  std::uint64_t size = 0;
  std::uint32_t mode = 0;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  Nanos modified = 0;
  Nanos accessed = 0;
  Nanos changed = 0;  // An item's version.
  bool has_hidden_attributes = false;
  // The extended attributes' names, as listxattr returns them. Null if the reply left them out.
  std::shared_ptr<const std::string> attributes;
  // It was true at some moment between these.
  Instant asked;
  Instant answered;

  bool is_directory() const { return S_ISDIR(mode); }
  // For a status from GetStatus or a listing, which lacks the names only if the item is very large.
  bool has_attributes() const {
    return !is_directory() && (has_hidden_attributes || !attributes || !attributes->empty());
  }
};

// What stands before an attribute's name in the name of its extended attribute.
inline constexpr std::string_view kAttributePrefix = "user.";

struct Page {
  struct Entry {
    std::string name;
    FileStatus status;
  };
  std::vector<Entry> entries;
  bool more = false;
};

// The web API, over as many connections as there are calls at once. The empty path is a directory
// that holds the containers. Errors are the Client's. Safe to use from any thread.
class Server {
 public:
  explicit Server(client::Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // From now on, failures of the server or the network are logged: an errno cannot name a cause.
  void LogFailures() { logs_ = true; }
  std::uint64_t requests() const { return requests_; }

  Result<FileStatus> GetStatus(PathView path);
  Result<Page> List(PathView directory, std::string_view after);
  // Calls a function that answers with a status.
  Result<FileStatus> Change(std::string_view function, client::Target target,
                            const client::JsonObject& members);
  // The typed JSON of an item's attribute.
  Result<std::optional<std::string>> GetAttribute(PathView item, std::string_view name);

  Result<bool> IsDeclaredTable(PathView directory);

  Status Rename(client::Target from, PathView to, bool overwrite);
  Status Delete(client::Target target);

  // As the Client's WritePart and ReadPart.
  Status Write(PathView file, std::int64_t id, std::optional<std::uint64_t> offset,
               std::string_view bytes, const std::function<Status()>& before_end);
  Result<std::size_t> Read(PathView file, std::int64_t id, std::uint64_t offset,
                           std::span<char> buffer);

 private:
  // Lends a client for one request.
  template <typename Request>
  auto Ask(Request request) -> decltype(request(std::declval<client::Client&>()));
  Result<std::unique_ptr<client::Client>> Borrow();
  void Return(std::unique_ptr<client::Client> client, Instant asked, const Error* error);

  Result<Page> ListContainers();

  const client::Endpoint endpoint_;
  const Nanos started_ = SystemClock().Now();
  std::atomic<bool> logs_ = false;
  std::atomic<std::uint64_t> requests_ = 0;

  std::mutex mutex_;
  std::vector<std::unique_ptr<client::Client>> idle_;
  Instant silent_until_;
  bool failing_ = false;
};

}  // namespace sheaf::mount

#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "client/connection.h"
#include "client/endpoint.h"
#include "client/json_object.h"
#include "client/reply.h"
#include "model/path.h"

namespace sheaf::client {

// What a request addresses. An object and a directory may share a name, so a path is not enough.
struct Target {
  PathView path;
  bool is_directory = false;
};
inline Target Object(PathView path) { return {path, false}; }
inline Target Directory(PathView path) { return {path, true}; }

struct ContainerEntry {
  std::string name;
  std::int64_t id = 0;
  std::string created;  // RFC 3339.
};

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;
  std::int64_t size = 0;
  std::string modified;  // RFC 3339.
};

// A blocking client of the web API, over one connection. For several connections, give each thread
// a Client of its own.
//
// An error has the server's code, and a detail that names the path, the cause and the remedy.
// No request is ever sent twice:
//   kUnavailable: nothing was applied, and the caller may try again.
//   kStorage:     a write may or may not have been applied; read before repeating it.
class Client {
 public:
  explicit Client(Endpoint endpoint) : connection_(std::move(endpoint)) {}

  const Endpoint& endpoint() const { return connection_.endpoint(); }

  // How many stored rows the server has read for this client's scans so far.
  std::int64_t rows_read() const { return rows_read_; }

  // Calls any function with a JSON body. The reply, `{}` if it was empty, is valid until this
  // client's next request.
  Result<Json> Call(std::string_view function, Target target, std::string_view body = "{}");

  // Pages through GetItems, or a function that answers like it, and visits each page's array of
  // typed items. `members` holds neither Marker nor Limit; `limit` counts over all pages.
  // The visitor must not use this client.
  Status Scan(std::string_view function, PathView table, const JsonObject& members,
              std::optional<std::int64_t> limit, absl::FunctionRef<Status(Json items)> visit);

  enum class WriteMode : std::uint8_t { kReplace, kAppend };

  // Writes an object's body, all of it or nothing, in constant memory.
  Status Upload(PathView object, const ByteStream& bytes, WriteMode mode = WriteMode::kReplace);

  // Calls `consume` once, if the object exists. It must not use this client.
  Status Download(PathView object, absl::FunctionRef<Status(const ByteStream&)> consume);

  // The same for a backup of the table, or of the whole store if that is empty.
  Status DownloadBackup(PathView table, absl::FunctionRef<Status(const ByteStream&)> consume);
  // Makes a new table of the one that lies at `from` in the backup. The reply is as Call's.
  Result<Json> RestoreTable(PathView from, PathView to, const ByteStream& backup);

  // These two fail with kStaleToken unless the object is the one whose status has the Id `id`.

  // Writes over the bytes at `offset`, or without one appends. There is at least one byte, and
  // `before_end` is as in Request.
  Status WritePart(PathView object, std::int64_t id, std::optional<std::uint64_t> offset,
                   std::string_view bytes, std::function<Status()> before_end);
  // Fills the buffer, which is not empty, as far as the body goes. Returns how many bytes that
  // took.
  Result<std::size_t> ReadPart(PathView object, std::int64_t id, std::uint64_t offset,
                               std::span<char> buffer);

  // Removes an object or an empty directory. A missing one is a success.
  Status Delete(Target target);

  Result<bool> Exists(Target target);

  Result<std::vector<ContainerEntry>> ListContainers();

  // Visits one level of a directory, a page at a time, each page in order of name.
  Status List(PathView directory, absl::FunctionRef<Status(std::span<const DirectoryEntry>)> visit);

 private:
  Status Stream(const Request& request, PathView path,
                absl::FunctionRef<Status(const ByteStream&)> consume);
  // Sends a request. A reply that is not a success becomes an Error about `path`.
  Result<ReplyHead> Start(const Request& request, PathView path);
  // The same, and leaves the reply's body in `reply_`.
  Status Exchange(const Request& request, PathView path);
  Status ReadReply();
  Failure NotTheWebApi(std::string_view sign) const;

  Connection connection_;
  std::string reply_;
  JsonParser parser_;
  std::int64_t rows_read_ = 0;
};

}  // namespace sheaf::client

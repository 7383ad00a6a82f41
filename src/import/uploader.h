#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "client/client.h"
#include "import/converter.h"

namespace sheaf::importing {

// Sends rows in batches over several connections, while the caller goes on reading. Rows of one
// row group share a connection, so those with one key arrive in order.
class Uploader {
 public:
  // Refers to `table` and `layout`.
  Uploader(const client::Endpoint& endpoint, PathView table, const Layout& layout);

  // Adds the converter's last row. An error may be that of an earlier batch.
  Status Add(const Converter& row);

  // Sends the rest, and waits for every reply.
  Status Finish();

 private:
  struct Lane {
    explicit Lane(const client::Endpoint& endpoint) : client(endpoint) {}

    client::Client client;
    std::string filling;
    std::size_t rows = 0;
    std::string sending;
    // Last, since its destructor waits for the thread that uses the others.
    std::future<Status> reply;
  };

  // `rows` holds JSON values with commas between them, as a lane's buffers do.
  std::string RequestBody(std::string_view rows) const;
  void AppendRow(std::string& out, const Converter& row) const;
  void AppendPut(std::string& out, const Converter& row) const;
  Status Send(Lane& lane);

  const PathView table_;
  const Layout& layout_;
  // One for each of a row's values.
  std::vector<std::optional<Value::Type>> untagged_types_;
  std::deque<Lane> lanes_;
};

}  // namespace sheaf::importing

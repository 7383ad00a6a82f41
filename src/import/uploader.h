#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <string>
#include <string_view>

#include "client/client.h"
#include "import/layout.h"

namespace sheaf::importing {

// Sends a RowSpool's rows in batches, several at a time.
class Uploader {
 public:
  // Refers to `table` and `layout`.
  Uploader(const client::Endpoint& endpoint, PathView table, const Layout& layout);

  // Consecutive rows with one key are written in order. An error may be that of an earlier batch.
  Status Add(std::string_view key, std::string_view row);

  // Sends the rest, and waits for every reply.
  Status Flush();

 private:
  struct Lane {
    explicit Lane(const client::Endpoint& endpoint) : client(endpoint) {}

    client::Client client;
    std::string sending;
    // Last, since its destructor waits for the thread that uses the others.
    std::future<Status> reply;
  };

  // `rows` holds JSON values with commas between them, as `filling_` does.
  std::string RequestBody(std::string_view rows) const;
  Status Send();

  const PathView table_;
  const Layout& layout_;
  std::string filling_;
  std::size_t rows_ = 0;  // In `filling_`.
  std::string last_key_;
  std::size_t batches_ = 0;
  std::deque<Lane> lanes_;
};

}  // namespace sheaf::importing

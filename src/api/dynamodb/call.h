#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/dynamodb/wire/errors.h"
#include "api/dynamodb/wire/input.h"
#include "http/capacity.h"
#include "http/message.h"
#include "model/path.h"
#include "model/value.h"
#include "serve/keyring.h"
#include "store/store.h"

namespace sheaf::dynamodb {

class ItemCounts;

// What lasts from one run of a call to the next.
struct CallState {
  std::string table;          // The first that it names: it waits for a worker in that one's turn.
  std::string error_members;  // For SetError.
  bool scans = false;         // It waits among the scans, although its operation need not.

  // An operation that sets the watch is run again, once that fires or the deadline comes.
  std::unique_ptr<engine::Watch> watch;
  std::chrono::steady_clock::time_point deadline;
  bool must_answer = false;  // The deadline has come, or the server is stopping.
  std::optional<Nanos> awaited_stamp;
  std::uint64_t copy = 0;  // The id of the copy that it has begun.
};

// One run of an operation. It first runs on an event loop. If it fails with kWouldBlock, or with
// kGone because its table was replaced, it must have changed nothing, and it runs again.
struct Call {
  ItemCounts& counts;
  const serve::AccessKey& key;  // It has the operation's role.
  store::Session& session;      // It refuses the tables that the key does not reach.
  PathView container;
  std::string_view region;
  const http::Request& request;
  Input input;
  std::string& reply;
  http::MemoryShare& memory;
  CallState& state;
  BlobStore blobs;

  Faults& faults() const { return input.faults(); }
};

}  // namespace sheaf::dynamodb

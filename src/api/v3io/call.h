#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/v3io/items/decoder.h"
#include "http/capacity.h"
#include "http/message.h"
#include "model/path.h"
#include "serve/keyring.h"
#include "serve/members.h"
#include "store/store.h"

namespace sheaf::v3io {

struct Settings {
  int scan_workers = 4;  // What GetClusterMD tells clients to divide a scan by.
  // Where the DynamoDB API serves a key that reaches several containers.
  std::string dynamodb_container;
};

// What a URL names.
struct Target {
  Path path;  // Empty for "/".
  bool trailing_slash = false;
  std::string_view query;
};

// How far a scan has come that has found nothing to send yet.
struct ScanProgress {
  std::string marker;
  std::uint64_t rows_read = 0;
  // Set by a function that wants to be called again, after other requests have had their turn.
  bool yields = false;
};

// How a function waits without a thread. It lasts from one call of the function to the next.
struct Waiting {
  // A function that sets these two is called again, once the watch fires or the deadline comes.
  std::unique_ptr<engine::Watch> watch;
  std::chrono::steady_clock::time_point deadline;

  std::optional<std::chrono::steady_clock::time_point> began;  // The first wait.
  bool is_over = false;                                        // The function must answer now.
};

// One call of an X-v3io-function.
//
// It first runs on an event loop. If it fails there with kWouldBlock, it must have changed nothing,
// and it runs again from the start on a thread that may wait. Its reply, or its error, leaves once
// all that `session` did and saw is durable.
struct Call {
  const Settings& settings;
  serve::Keyring& keyring;
  const serve::AccessKey& key;  // It has the route's role.
  store::Session& session;      // It refuses the paths that the key does not reach.
  Target& target;               // The function may extend it, and must stay within its container.
  Members members;
  Decoder& decoder;
  http::Response& response;
  http::MemoryShare& memory;  // A read whose reply may grow large asks it as it goes.
  ScanProgress& progress;
  Waiting& waiting;
  std::string_view json_text;              // That of `members`.
  std::optional<std::string_view> blocks;  // Those that follow it in a body of column blocks.
  std::string_view content_type = "application/json";  // Of the body, unless that is empty.
};

using Function = Status (*)(Call&);

}  // namespace sheaf::v3io

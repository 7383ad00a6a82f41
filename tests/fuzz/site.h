#pragma once

#include <map>
#include <memory>
#include <string>

#include "api/v3io/service.h"
#include "base/json.h"
#include "tests/support/sandbox.h"

namespace sheaf::fuzz {

using Rows = std::map<std::string, std::string, std::less<>>;

std::unique_ptr<engine::Engine> OpenEngine(const TemporaryFolder& folder, const Clock& clock);

// All but the engine's own.
Rows RowsIn(engine::Engine& engine);

inline constexpr std::string_view kServerKey = "the site's own key";

// A real store that uses every stored feature, and the web API on it without sockets or threads.
// site.cc lists what it holds.
class Site {
 public:
  // The process's site, with whatever an earlier input wrote undone.
  static Site& Fresh();

  // Takes "METHOD TARGET" or "FUNCTION TARGET", lines of "header: value", a blank line and the
  // body. Of a very long reply it returns the start.
  http::Response Send(std::string_view text, std::string_view key = kServerKey);
  // For a request that must succeed. The result lasts until the next call.
  Json Ask(std::string_view text);
  // Runs an operation of the DynamoDB API, as for a key whose signature was verified.
  Result<std::string> CallDynamoDb(std::string_view operation, std::string body, serve::Role role);

  const serve::Context& context() { return context_; }
  // It may only read, and only the container bigdata.
  const std::string& guest_key() const { return guest_key_; }
  store::Session& session() { return worker_.session; }

  const Rows& first_rows() const { return first_rows_; }
  bool HasChanged();
  // Call it after writing rows behind the store's back.
  void ForgetTables();

 private:
  Site();
  engine::Ticket LatestWrite();
  void Undo();

  TemporaryFolder folder_;
  ManualClock clock_;
  const std::unique_ptr<engine::Engine> engine_ = OpenEngine(folder_, clock_);
  const std::unique_ptr<store::Store> store_;
  const std::unique_ptr<serve::Keyring> keyring_;
  serve::Monitor monitor_;
  http::Capacity capacity_;
  serve::Runtime runtime_{*store_, 1, limits::kMiB};
  const serve::Context context_{*store_, *keyring_, monitor_, capacity_, runtime_};
  v3io::Service service_{context_, {}};
  // No worker of the runtime starts, so this can take the place of the first.
  serve::Workspace worker_{*store_, engine::SessionMode::kBlocking, nullptr, 1};
  JsonParser parser_;
  std::string guest_key_;
  Rows first_rows_;
  engine::Ticket unchanged_at_ = 0;
  int undone_ = 0;
};

// A `key` overrides any in the text.
http::Request ParseRequest(std::string_view text, std::optional<std::string_view> key = {});

// Requires that a reply shows nothing from outside the container bigdata.
void RequireContained(const http::Response& response);

// Requires a reply that a client can read, and that does not blame the server.
void RequireSound(const http::Response& response);

}  // namespace sheaf::fuzz

// Prints the seconds that a request spends on its access key and on being counted. It makes the
// server's own calls, since a difference this small drowns in the noise between two runs under
// load.

#include <cstdio>

#include "engine/rocks/rocks_engine.h"
#include "serve/credentials.h"
#include "serve/monitor.h"
#include "store/access/caller.h"
#include "store/access/reach.h"

namespace sheaf::bench {
namespace {

constexpr int kRequests = 5'000'000;

Status MeasureGuard(const std::string& folder) {
  SHEAF_ASSIGN(const auto engine,
               engine::rocks::OpenRocksEngine({.folder = folder, .format = store::kFormat}));
  SHEAF_ASSIGN(const auto store, store::Store::Open(*engine, {}));
  SHEAF_ASSIGN(const auto keyring, serve::Keyring::Open(*store, {.server_key = "root"}));
  store::Session session(*store, engine::SessionMode::kBlocking);
  SHEAF_ASSIGN(const std::string secret,
               keyring->Create(session, {.name = "app", .containers = {"users", "bigdata"}}));
  SHEAF_ASSIGN(const Path table, Path::Parse("bigdata/items"));
  http::Request request;
  request.AddHeader("Host", "127.0.0.1");
  request.AddHeader("X-v3io-session-key", secret);
  serve::KeyFinder finder(*keyring);
  serve::Monitor monitor;
  serve::RequestStats& stats = monitor.StatsOf("web", "GetItem");

  const auto began = std::chrono::steady_clock::now();
  for (int i = 0; i < kRequests; ++i) {
    const auto started = std::chrono::steady_clock::now();
    SHEAF_TRY(serve::RefuseForeignPages(*keyring, request));
    SHEAF_ASSIGN(const serve::AccessKey* const key, finder.Find(request));
    SHEAF_TRY(serve::RequireRole(*key, serve::Role::kReadOnly));
    const store::CallerScope caller(session, {*key, "web", "GetItem"});
    SHEAF_TRY(store::RequireSight(*key, table));
    SHEAF_TRY(store::RequireResolvable(session, table));
    metrics::cache_hits.Add();
    monitor.Record(stats, {started});
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  std::printf("%.12f\n", taken.count() / kRequests);
  return {};
}

}  // namespace
}  // namespace sheaf::bench

int main(int argc, char** argv) {
  const sheaf::Status done = argc == 2 ? sheaf::bench::MeasureGuard(argv[1])
                                       : sheaf::Invalid("usage: guard_cost NEW_FOLDER");
  if (!done) std::fprintf(stderr, "%s\n", done.error().detail.c_str());
  return done ? 0 : 1;
}

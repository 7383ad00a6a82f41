#include "cli/serve.h"

#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <span>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "frames/server.h"
#include "http/server.h"
#include "store/maintenance.h"
#include "web/service.h"

namespace sheaf::cli {
namespace {

constexpr auto kLeastMemory = static_cast<std::int64_t>(8 * limits::kMiB);
constexpr auto kLeastRegion = static_cast<std::int64_t>(limits::kKiB);

struct ServeOptions {
  LocationOptions location;
  std::string listen = "127.0.0.1:8081";
  std::int64_t threads = static_cast<std::int64_t>(UsableCpus());
  std::optional<std::string> access_key;
  ByteSize memory{engine::RocksOptions().memory_bytes};
  ByteSize region_size{store::Options().region_bytes};
  std::int64_t scan_workers = web::Settings().scan_workers;
  std::int64_t collect_after = store::Options().collect_after.count();
  std::optional<std::string> frames_grpc;
  std::optional<std::string> frames_http;
  std::string frames_version = frames::ServiceOptions().version;
};

// Where one transport of Frames should listen.
struct FramesTransport {
  std::string_view scheme;
  Result<http::Address> (frames::Server::*serve)(const http::Address&);
  std::optional<http::Address> address;  // None if it is off.
  bool is_default = false;
};

// `flag` is where the text came from.
Result<http::Address> AllowedAddress(std::string_view flag, std::string_view text,
                                     const ServeOptions& options) {
  Result<http::Address> address = http::ResolveAddress(text);
  if (!address) return Within(flag, std::move(address.error()));
  if (address->is_loopback || options.access_key) return address;
  return Invalid(
      "refusing to listen on {} without an access key, since anyone who can reach it could read "
      "and delete the data. Add --access-key KEY, or give {} a loopback address",
      address->Text(), flag);
}

Result<std::vector<FramesTransport>> PlanFrames(const ServeOptions& options,
                                                const http::Address& web) {
  std::vector<FramesTransport> transports = {{"grpc", &frames::Server::ServeGrpc},
                                             {"http", &frames::Server::ServeHttp}};
  const std::optional<std::string> flags[] = {options.frames_grpc, options.frames_http};
  for (std::size_t i = 0; i < transports.size(); ++i) {
    FramesTransport& transport = transports[i];
    if (!flags[i]) {
      const std::size_t port = web.port + i + 1;
      transport.is_default = true;
      transport.address = web;
      transport.address->port = web.port == 0 || port > UINT16_MAX ? 0 : port;
    } else if (flags[i] != "off") {
      SHEAF_ASSIGN(transport.address, AllowedAddress(fmt::format("--frames-{}", transport.scheme),
                                                     *flags[i], options));
    }
  }
  return transports;
}

// Returns a line about each transport that serves. A port that nobody asked for may be taken: that
// is no reason to keep the web API down.
Result<std::string> StartFrames(frames::Server& server,
                                std::span<const FramesTransport> transports) {
  std::string lines;
  for (const FramesTransport& transport : transports) {
    if (!transport.address) continue;
    const Result<http::Address> bound = (server.*transport.serve)(*transport.address);
    if (bound) {
      lines += fmt::format("Frames is at {}://{}\n", transport.scheme, bound->Text());
      continue;
    }
    const std::string problem = fmt::format("{}. Give --frames-{} another address, or off",
                                            bound.error().detail, transport.scheme);
    if (!transport.is_default) return Invalid("{}", problem);
    LogError(fmt::format("Frames is not served over {}: {}", transport.scheme, problem));
  }
  return lines;
}

// Threads inherit the mask, so call it before starting any. Returns the signals to wait for.
sigset_t PrepareProcess() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  // Each connection and each of the engine's files takes a descriptor.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return signals;
}

void Announce(const http::Address& web, const StoreLocation& location,
              std::string_view frames_lines, const ServeOptions& options) {
  const std::string url = "http://" + web.Text();
  const std::string text = fmt::format(
      "Sheaf {} is serving {} from {}\n"
      "{}\n"
      "Try it, in another terminal:\n"
      "  export V3IO_API={} V3IO_ACCESS_KEY={}\n"
      "  {} put bigdata/people/ann '{{\"age\": 31}}'\n",
      SHEAF_VERSION, url, location.description(), frames_lines, url,
      options.access_key ? "<your key>" : "any", program_invocation_name);
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

Status Serve(const ServeOptions& options, const EngineOpener& open_engine) {
  if (options.access_key == "")
    return Invalid("--access-key is empty; give a key, or leave it out");
  SHEAF_ASSIGN(const http::Address wanted, AllowedAddress("--listen", options.listen, options));
  SHEAF_ASSIGN(const auto transports, PlanFrames(options, wanted));
  SHEAF_ASSIGN(const StoreLocation location, StoreLocation::Of(options.location, "sheaf-data"));
  const sigset_t stop_signals = PrepareProcess();

  // Other threads post to its loops until they end, so it is destroyed last.
  http::Server server(options.threads);
  SHEAF_ASSIGN(const auto engine, location.Open(options.memory.bytes, open_engine));
  SHEAF_ASSIGN(const auto store,
               store::Store::Open(*engine, {options.region_size.bytes,
                                            std::chrono::seconds(options.collect_after)}));
  web::Service web(*store,
                   {options.access_key.value_or(""), static_cast<int>(options.scan_workers)},
                   options.threads);
  const Result<http::Address> address = server.Listen(wanted, web.handlers());
  if (!address) {
    return Invalid("{}. Choose another address with --listen", address.error().detail);
  }
  auto frames = std::make_unique<frames::Server>(
      *store, frames::ServiceOptions{options.access_key.value_or(""), options.frames_version});
  SHEAF_ASSIGN(const std::string frames_lines, StartFrames(*frames, transports));
  const store::Maintenance maintenance(*store);
  server.Start();
  Announce(*address, location, frames_lines, options);

  int signal = 0;
  sigwait(&stop_signals, &signal);
  LogInfo("stopping, once the requests in flight are answered");
  // A second signal ends the process at once, which loses nothing that was acknowledged.
  pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);
  const std::jthread stop_frames([&frames] { frames.reset(); });
  server.Stop();
  return {};
}

}  // namespace

Command ServeCommand(EngineOpener open_engine) {
  auto options = std::make_shared<ServeOptions>();
  return {
      .name = "serve",
      .summary = "Start the server",
      .details = "Ctrl-C or SIGTERM stops it, after the requests in flight are answered.",
      .examples = {"sheaf serve",
                   "sheaf serve --data /var/lib/sheaf --listen 0.0.0.0:8081 --access-key KEY",
                   "sheaf serve --engine mongodb://router:27017/sheaf"},
      .arguments =
          {{"--data DIR", &options->location.data,
            "The store's folder, created if need be; by default sheaf-data"},
           {"--engine URI", &options->location.engine,
            "Keep the store on a MongoDB cluster instead; also taken from SHEAF_ENGINE"},
           {"--listen HOST:PORT", &options->listen, "The web API's address; port 0 picks one"},
           {"--threads N", &options->threads, "Event loops; one for each usable CPU", {1, 1024}},
           {"--access-key KEY", &options->access_key,
            "What clients must send. Without it any key works, on loopback only"},
           {"--memory SIZE", &options->memory, "For caches and write buffers", {kLeastMemory}},
           {"--region-size SIZE", &options->region_size, "A larger region splits", {kLeastRegion}},
           {"--scan-workers N",
            &options->scan_workers,
            "How many parts V3IO's Go clients are told to split a scan into",
            {1, limits::kSegments}},
           {"--collect-after SECONDS",
            &options->collect_after,
            "How long until the space of dropped tables and deleted files is freed",
            {0, limits::kTimeToLiveSeconds}},
           {"--frames-grpc HOST:PORT", &options->frames_grpc,
            "Frames over gRPC, or off; by default on the web port plus 1"},
           {"--frames-http HOST:PORT", &options->frames_http,
            "Frames over HTTP, or off; by default on the web port plus 2"},
           {"--frames-version TEXT", &options->frames_version,
            "What Frames clients compare their own version with"}},
      .run = [options, open = std::move(open_engine)] { return Serve(*options, open); }};
}

}  // namespace sheaf::cli

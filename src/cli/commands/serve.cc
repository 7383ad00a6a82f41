#include "cli/commands/serve.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <span>
#include <thread>

#include "api/dynamodb/service.h"
#include "api/frames/server.h"
#include "api/v3io/service.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/serve_options.h"
#include "http/server.h"
#include "serve/protocol_switch.h"
#include "store/catalog/access_keys.h"
#include "store/catalog/catalog.h"
#include "store/jobs/job_runner.h"
#include "store/keys/keys.h"

namespace sheaf::cli {
namespace {

// Where one transport of Frames should listen.
struct FramesTransport {
  std::string_view scheme;
  Result<http::Address> (frames::Server::*serve)(const http::Address&);
  std::optional<http::Address> address;  // None if it is off.
  bool is_default = false;

  std::string flag() const { return fmt::format("--frames-{}", scheme); }
};

// `flag` is where the text came from.
Result<http::Address> AddressFrom(std::string_view flag, std::string_view text) {
  Result<http::Address> address = http::ResolveAddress(text);
  if (!address) return Within(flag, std::move(address.error()));
  return address;
}

// What a server without any key must pass.
Status RequireLoopback(const http::Address& web, std::span<const FramesTransport> transports) {
  const auto refuse = [](const http::Address& address, std::string_view flag) {
    return Invalid(
        "refusing to listen on {} without an access key, since anyone who can reach it could read "
        "and delete the data. Add --access-key-file FILE, or give {} a loopback address",
        address.Text(), flag);
  };
  if (!web.is_loopback) return refuse(web, "--listen");
  for (const FramesTransport& transport : transports) {
    if (!transport.address || transport.address->is_loopback) continue;
    return refuse(*transport.address, transport.flag());
  }
  return {};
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
      SHEAF_ASSIGN(transport.address, AddressFrom(transport.flag(), *flags[i]));
    }
  }
  return transports;
}

Failure AdviseOnPort(std::string_view flag, const Error& error) {
  return Fail(error.code, "{}. Give {} another address{}", error.detail, flag,
              flag == "--listen" ? "" : ", or off");
}

// Listens on each address for a moment, so that a wrong one is refused before the store is opened.
Status TryAddresses(const http::Address& web, std::span<const FramesTransport> transports,
                    http::Capacity& capacity) {
  http::Server trial(1, capacity);
  if (const auto bound = trial.Listen(web, {}); !bound)
    return AdviseOnPort("--listen", bound.error());
  std::vector<std::uint16_t> own_ports = {web.port};
  for (const FramesTransport& transport : transports) {
    if (!transport.address) continue;
    Result<http::Address> bound = trial.Listen(*transport.address, {});
    if (bound) own_ports.push_back(bound->port);
    if (bound || transport.is_default) continue;
    // Where our own flags collide, the port never becomes free.
    if (std::ranges::count(own_ports, transport.address->port) != 0) {
      bound.error().code = Code::kInvalidArgument;
    }
    return AdviseOnPort(transport.flag(), bound.error());
  }
  return {};
}

// Returns a line about each transport that serves. A port that nobody asked for may be taken: that
// is no reason to keep the web API down.
Result<std::string> StartFrames(frames::Server& server, std::span<const FramesTransport> transports,
                                bool uses_tls) {
  std::string lines;
  for (const FramesTransport& transport : transports) {
    if (!transport.address) continue;
    const Result<http::Address> bound = (server.*transport.serve)(*transport.address);
    if (bound) {
      lines += fmt::format("Frames is at {}{}://{}\n", transport.scheme, uses_tls ? "s" : "",
                           bound->Text());
      continue;
    }
    const Failure problem = AdviseOnPort(transport.flag(), bound.error());
    if (!transport.is_default) return problem;
    LogError(
        fmt::format("Frames is not served over {}: {}", transport.scheme, problem.value().detail));
  }
  server.Start();
  return lines;
}

// What Store::Open and the keyring would refuse, for the engine to ask before it changes a file.
engine::rocks::Precondition CanBeServed(const Status& if_store_has_no_key) {
  return {.keys_end = store::RangeOf(store::Space::kMeta, 0).end,
          .check = [if_store_has_no_key](engine::Reader& rows) -> Status {
            SHEAF_TRY(store::RequireRestored(rows));
            SHEAF_ASSIGN(const auto keys, store::ReadAccessKeys(rows));
            return keys.empty() ? if_store_has_no_key : Status();
          }};
}

// Null without the flags.
Result<std::unique_ptr<http::Tls>> LoadTls(const ServeOptions& options) {
  if (!options.tls_cert && !options.tls_key) return nullptr;
  if (!options.tls_cert || !options.tls_key) {
    return Invalid("TLS needs both --tls-cert and --tls-key; give the other too");
  }
  auto tls = std::make_unique<http::Tls>(*options.tls_cert, *options.tls_key);
  SHEAF_TRY(tls->Load());
  return tls;
}

// Also lets the process have all the descriptors that it may.
http::Limits LimitsOf(const ServeOptions& options) {
  constexpr rlim_t kMostEngineFiles = 8192;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const rlim_t descriptors = files.rlim_cur - std::min(files.rlim_cur / 4, kMostEngineFiles);
  // Some are left over for the connections that are being refused.
  return {.connections = std::min<rlim_t>(options.max_connections, descriptors - descriptors / 16),
          .descriptors = descriptors,
          .memory_bytes = options.request_memory.bytes,
          .idle_timeout = std::chrono::seconds(options.idle_timeout),
          .client_timeout = std::chrono::seconds(options.client_timeout),
          .request_timeout = std::chrono::seconds(options.request_timeout),
          .stop_timeout = std::chrono::seconds(options.stop_timeout)};
}

// Threads inherit the mask, so call it before starting any. Returns the signals to wait for.
sigset_t BlockSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

void AwaitStop(sigset_t signals, http::Tls* tls) {
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    if (tls == nullptr) {
      LogInfo("ignoring SIGHUP, as there is no TLS certificate to read again");
      continue;
    }
    const Status loaded = tls->Load();
    if (loaded) {
      LogInfo("read the TLS certificate again");
    } else {
      LogError("keeping the old TLS certificate: " + loaded.error().detail);
    }
  }
  LogInfo("stopping, once the requests in flight are answered");
  // A second signal ends the process at once, which loses nothing that was acknowledged.
  sigdelset(&signals, SIGHUP);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

// A disk or a cluster that does not answer must not keep the process for ever.
void ExitAfter(std::chrono::seconds time) {
  std::signal(SIGALRM, [](int) { std::_Exit(EXIT_FAILURE); });
  alarm(std::min<std::int64_t>(time.count(), INT32_MAX));
}

void Announce(std::string_view url, const StoreLocation& location, std::string_view frames_lines,
              bool is_open) {
  const std::string text = fmt::format(
      "Sheaf {} is serving {} from {}\n"
      "{}"
      "The console is at {}/_/\n\n"
      "Try it, in another terminal:\n"
      "  export V3IO_API={} V3IO_ACCESS_KEY={}\n"
      "  {} put bigdata/people/ann '{{\"age\": 31}}'\n",
      SHEAF_VERSION, url, location.description(), frames_lines, url, url,
      is_open ? "any" : "<your key>", program_invocation_name);
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

Status Serve(const ServeOptions& options, const EngineOpener& open_engine) {
  if (options.log_format != "json" && options.log_format != "text") {
    return Invalid("--log-format is {}; use json or text", Quote(options.log_format));
  }
  SetLogFormat(options.log_format == "json" ? LogFormat::kJson : LogFormat::kText);
  SHEAF_ASSIGN(const std::optional<std::string> server_key, options.ReadAccessKey());
  SHEAF_ASSIGN(const std::optional<std::string> signing_secret, options.ReadSigningSecret());
  Path dynamodb_container;
  if (Status named = dynamodb_container.AppendName(options.dynamodb_container); !named) {
    return Within("--dynamodb-container", std::move(named.error()));
  }
  SHEAF_ASSIGN(const auto tls, LoadTls(options));
  SHEAF_ASSIGN(const http::Address wanted, AddressFrom("--listen", options.listen));
  SHEAF_ASSIGN(const auto transports, PlanFrames(options, wanted));
  SHEAF_ASSIGN(const StoreLocation location, StoreLocation::Of(options.location, "sheaf-data"));
  const Status if_store_has_no_key = server_key ? Status() : RequireLoopback(wanted, transports);
  if (location.is_new()) SHEAF_TRY(Status(if_store_has_no_key));
  const sigset_t signals = BlockSignals();

  http::Capacity capacity(LimitsOf(options));
  SHEAF_TRY(TryAddresses(wanted, transports, capacity));
  // Other threads post to its loops until they end, so it outlives them.
  http::Server server(options.threads, capacity, tls.get());
  SHEAF_ASSIGN(const auto engine,
               location.Open(options.memory.bytes, CanBeServed(if_store_has_no_key), open_engine));
  store::Options store_options{.region_bytes = options.region_size.bytes};
  if (options.collect_after) {
    store_options.collect_after = std::chrono::seconds(*options.collect_after);
    store_options.keep_dropped = store_options.collect_after;
  }
  SHEAF_ASSIGN(const auto store, store::Store::Open(*engine, store_options));
  const std::string host = options.listen.substr(0, options.listen.rfind(':'));
  SHEAF_ASSIGN(const auto keyring,
               serve::Keyring::Open(*store, {server_key, host, signing_secret}));
  if (keyring->is_open()) SHEAF_TRY(Status(if_store_has_no_key));
  serve::Monitor monitor(std::chrono::milliseconds(options.slow_request_ms));
  serve::Runtime runtime(*store, options.threads, options.request_memory.bytes / 2);
  const serve::Context context{*store, *keyring, monitor, capacity, runtime};

  v3io::Service web(context, {static_cast<int>(options.scan_workers), options.dynamodb_container});
  dynamodb::Service dynamodb(context, std::move(dynamodb_container));
  const serve::RunnerFactory make_runner = serve::SwitchProtocols(
      std::bind_front(&v3io::Service::MakeRunner, &web),
      std::bind_front(&dynamodb::Service::MakeRunner, &dynamodb), dynamodb::Service::Takes);
  const Result<http::Address> address =
      server.Listen(wanted, serve::Dispatch(context, options.threads, make_runner));
  if (!address) return AdviseOnPort("--listen", address.error());
  auto frames = std::make_unique<frames::Server>(context, tls.get(), options.frames_version);
  SHEAF_ASSIGN(const std::string frames_lines, StartFrames(*frames, transports, tls != nullptr));
  const store::JobRunner jobs(*store);
  server.Start();
  const std::string url = (tls ? "https://" : "http://") + address->Text();
  LogInfo("serving",
          {{"url", url},
           {"store", location.description()},
           {"version", SHEAF_VERSION},
           {"max_connections", static_cast<std::int64_t>(capacity.limits().connections)}});
  Announce(url, location, frames_lines, keyring->is_open());

  AwaitStop(signals, tls.get());
  ExitAfter(capacity.limits().stop_timeout + limits::kExitAfterStopTimeout);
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
      .details =
          "Ctrl-C or SIGTERM stops it, after the requests in flight are answered.\n"
          "It exits with status 2 if a flag is wrong, and with 1 on any other failure.",
      .examples = {"sheaf serve",
                   "sheaf serve --data /var/lib/sheaf --listen 0.0.0.0:8081 --access-key-file key",
                   "sheaf serve --engine mongodb://router:27017/sheaf"},
      .arguments = options->Arguments(),
      .run = [options, open = std::move(open_engine)] { return Serve(*options, open); },
      .invalid_means_usage = true};
}

}  // namespace sheaf::cli

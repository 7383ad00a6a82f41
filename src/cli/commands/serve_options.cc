#include "cli/commands/serve_options.h"

#include <cstdlib>

#include "base/text.h"
#include "client/key_file.h"

namespace sheaf::cli {
namespace {

constexpr auto kLeastMemory = static_cast<std::int64_t>(8 * limits::kMiB);
constexpr auto kLeastRegion = static_cast<std::int64_t>(limits::kKiB);
constexpr Bounds kTimeoutSeconds{1, limits::kTimeToLiveSeconds};

// `source` is the flag or the variable that gave the path.
Result<std::optional<std::string>> KeyFrom(std::string_view source, const std::string& path) {
  Result<std::string> key = client::ReadKeyFile(path);
  if (!key) return Within(source, std::move(key.error()));
  return *std::move(key);
}

}  // namespace

Result<std::optional<std::string>> ServeOptions::ReadAccessKey() const {
  if (access_key && access_key_file) {
    return Invalid("--access-key and --access-key-file give two keys; leave one out");
  }
  if (access_key == "") return Invalid("--access-key is empty; give a key, or leave it out");
  if (access_key) return access_key;
  if (access_key_file)
    return KeyFrom("--access-key-file", *access_key_file == "-" ? "/dev/stdin" : *access_key_file);
  const char* const variable = std::getenv("SHEAF_ACCESS_KEY");
  if (variable == nullptr) {
    const char* const file = std::getenv("SHEAF_ACCESS_KEY_FILE");
    if (file == nullptr) return std::nullopt;
    return KeyFrom("SHEAF_ACCESS_KEY_FILE", file);
  }
  if (Trim(variable).empty()) return Invalid("SHEAF_ACCESS_KEY is empty; give a key, or unset it");
  return std::string(Trim(variable));
}

Result<std::optional<std::string>> ServeOptions::ReadSigningSecret() const {
  if (!signing_secret_file) return std::nullopt;
  return KeyFrom("--signing-secret-file", *signing_secret_file);
}

std::vector<Argument> ServeOptions::Arguments() {
  return {
      {"--data DIR", &location.data,
       "The store's folder, created if need be; by default sheaf-data"},
      {"--engine URI", &location.engine,
       "Keep the store on a MongoDB cluster instead; also taken from SHEAF_ENGINE"},
      {"--listen HOST:PORT", &listen, "The web API's address; port 0 picks one"},
      {"--threads N", &threads, "Event loops; by default one for each CPU", {1, 1024}},
      {"--memory SIZE", &memory, "For caches and write buffers", {kLeastMemory}},
      {"--access-key KEY", &access_key,
       "An admin key; also taken from SHEAF_ACCESS_KEY. With no key here or in the store, anyone "
       "is let in, on loopback only"},
      {"--access-key-file FILE", &access_key_file,
       "The same from a file, which `ps` cannot show; also taken from SHEAF_ACCESS_KEY_FILE"},
      {"--signing-secret-file FILE", &signing_secret_file,
       "What the keys' secrets for DynamoDB's clients are derived from; by default the admin key"},
      {"--dynamodb-container NAME", &dynamodb_container,
       "Where the DynamoDB API's tables lie, unless the key opens just one container"},
      {"--tls-cert FILE", &tls_cert, "Speak TLS on every port, with this PEM certificate chain"},
      {"--tls-key FILE", &tls_key, "Its private key. SIGHUP reads both again"},
      {"--max-connections N", &max_connections, "On all ports together", {1}},
      {"--request-memory SIZE",
       &request_memory,
       "For requests and replies in flight",
       {kLeastMemory}},
      {"--idle-timeout SECONDS", &idle_timeout,
       "How long a client may stay silent between requests", kTimeoutSeconds},
      {"--client-timeout SECONDS", &client_timeout, "How long it may stall within a request",
       kTimeoutSeconds},
      {"--request-timeout SECONDS", &request_timeout, "How long a scan may work without sending",
       kTimeoutSeconds},
      {"--stop-timeout SECONDS", &stop_timeout,
       "How long requests in flight may go on after SIGTERM", kTimeoutSeconds},
      {"--log-format FORMAT", &log_format, "json or text"},
      {"--slow-request-ms N",
       &slow_request_ms,
       "Log the requests that take this long",
       {0, INT32_MAX}},
      {"--region-size SIZE", &region_size, "A larger region splits", {kLeastRegion}},
      {"--scan-workers N",
       &scan_workers,
       "How many parts V3IO's Go clients are told to split a scan into",
       {1, limits::kSegments}},
      {"--collect-after SECONDS",
       &collect_after,
       "How long dropped tables and deleted files keep their space; by default a day for tables, "
       "and a minute for files",
       {0, limits::kTimeToLiveSeconds}},
      {"--frames-grpc HOST:PORT", &frames_grpc,
       "Frames over gRPC, or off; by default on the web port plus 1"},
      {"--frames-http HOST:PORT", &frames_http,
       "Frames over HTTP, or off; by default on the web port plus 2"},
      {"--frames-version TEXT", &frames_version,
       "What Frames clients compare their own version with"}};
}

}  // namespace sheaf::cli

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/frames/transport/routes.h"
#include "api/v3io/call.h"
#include "base/thread_pool.h"
#include "cli/commands/store_location.h"
#include "cli/framework/command.h"

namespace sheaf::cli {

// The flags of `sheaf serve`.
struct ServeOptions {
  std::vector<Argument> Arguments();

  // From the first of --access-key or --access-key-file, SHEAF_ACCESS_KEY and
  // SHEAF_ACCESS_KEY_FILE.
  Result<std::optional<std::string>> ReadAccessKey() const;
  Result<std::optional<std::string>> ReadSigningSecret() const;

  LocationOptions location;
  std::string listen = "127.0.0.1:8081";
  std::int64_t threads = static_cast<std::int64_t>(UsableCpus());
  ByteSize memory{engine::rocks::RocksOptions().memory_bytes};
  ByteSize region_size{store::Options().region_bytes};
  std::int64_t scan_workers = v3io::Settings().scan_workers;
  std::optional<std::int64_t> collect_after;

  std::optional<std::string> frames_grpc;
  std::optional<std::string> frames_http;
  std::string frames_version{frames::kVersion};

  std::string dynamodb_container = "bigdata";

  std::optional<std::string> access_key;
  std::optional<std::string> access_key_file;
  std::optional<std::string> signing_secret_file;
  std::optional<std::string> tls_cert;
  std::optional<std::string> tls_key;

  std::int64_t max_connections = limits::kConnections;
  ByteSize request_memory{limits::kRequestMemoryBytes};
  std::int64_t idle_timeout = limits::kIdleTimeout.count();
  std::int64_t client_timeout = limits::kClientTimeout.count();
  std::int64_t request_timeout = limits::kRequestTimeout.count();
  std::int64_t stop_timeout = limits::kStopTimeout.count();

  std::string log_format = "json";
  std::int64_t slow_request_ms = 1000;
};

}  // namespace sheaf::cli

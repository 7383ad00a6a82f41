#include <csignal>

#include "cli/commands/commands.h"
#include "cli/framework/io.h"
#include "mount/mount.h"

namespace sheaf::cli {
namespace {

struct MountOptions {
  std::string directory;
  std::string root;
  bool read_only = false;
  std::int64_t timeout = 30;
};

Status Mount(const MountOptions& given) {
  mount::Options options{.mount_point = given.directory, .read_only = given.read_only};
  SHEAF_ASSIGN(options.root, Path::Parse(given.root));
  SHEAF_ASSIGN(options.endpoint, client::Endpoint::FromEnvironment());
  options.endpoint.timeout = std::chrono::seconds(given.timeout);
  // A script starts its background jobs with SIGINT ignored, and libfuse would leave it so.
  std::signal(SIGINT, SIG_DFL);
  const auto announce = [&] {
    return Print(fmt::format("Mounted {}/{} on {}. Ctrl-C unmounts it.\n", options.endpoint.Url(),
                             options.root.view().text(), given.directory));
  };
  SHEAF_ASSIGN(const std::uint64_t requests, mount::Run(options, announce));
  return Print(fmt::format("Unmounted. Requests to the server: {}\n", requests));
}

}  // namespace

Command MountCommand() {
  auto options = std::make_shared<MountOptions>();
  return {.name = "mount",
          .summary = "Show the store as local directories and files, until Ctrl-C",
          .details =
              "Containers, tables and partitions are directories, and items are files.\n"
              "An item's attributes are its extended attributes: see `getfattr -d FILE`.",
          .examples = {"sheaf mount /v3io", "sheaf mount /User --root users/ann --read-only"},
          .arguments = {{"DIR", &options->directory, "An existing local directory"},
                        {"--root PATH", &options->root,
                         "Show this container or directory, and not all containers"},
                        {"--read-only", &options->read_only, "Refuse every change"},
                        {"--timeout SECONDS",
                         &options->timeout,
                         "Fail a call when the server is silent for this long",
                         {.min = 1, .max = 3600}}},
          .run = [options] { return Mount(*options); }};
}

}  // namespace sheaf::cli

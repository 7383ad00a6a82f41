#include "mount/mount.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "mount/operations.h"

namespace sheaf::mount {
namespace {

constexpr const char* kDevice = "/dev/fuse";
constexpr unsigned kIdleThreads = 10;
// A request keeps its thread while it waits for the server, and libfuse would stop at 10.
constexpr unsigned kMostThreads = 256;

// libfuse would refuse all of these too, but not say what to do.
Status CheckMountPoint(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) return {};
    return Invalid("the mount point {} is not a directory; name an empty one", Quote(path));
  }
  const int error = errno;
  return Invalid("the mount point {}: {}; {}", Quote(path), std::strerror(error),
                 error == ENOENT     ? "make it first with `mkdir -p`"
                 : error == ENOTCONN ? "a mount was left there, which `fusermount3 -u` removes"
                                     : "name a directory of your own");
}

Status CheckDevice() {
  if (access(kDevice, R_OK | W_OK) == 0) return {};
  const int error = errno;
  return Invalid("{}: {}; {}", kDevice, std::strerror(error),
                 error == ENOENT ? "run `modprobe fuse` as root, or start the container with "
                                   "`--device /dev/fuse --cap-add SYS_ADMIN`"
                                 : "run as root, or have root run `chmod 666 /dev/fuse`");
}

Status ServeKernel(FileSystem& file_system, const Options& options,
                   absl::FunctionRef<Status()> announce) {
  // With auto_unmount, even kill -9 seldom leaves a dead mount behind.
  std::string words[] = {"sheaf", fmt::format("-ofsname=sheaf,subtype=sheaf,auto_unmount,{}",
                                              options.read_only ? "ro" : "rw")};
  char* pointers[] = {words[0].data(), words[1].data()};
  fuse_args arguments = FUSE_ARGS_INIT(2, pointers);
  const fuse_lowlevel_ops operations = Operations();
  Mounted mounted{file_system};
  const std::unique_ptr<fuse_session, decltype(&fuse_session_destroy)> session(
      fuse_session_new(&arguments, &operations, sizeof operations, &mounted), fuse_session_destroy);
  fuse_opt_free_args(&arguments);
  mounted.session = session.get();

  const std::string mount_point = std::filesystem::canonical(options.mount_point);
  if (!session || fuse_set_signal_handlers(session.get()) != 0 ||
      fuse_session_mount(session.get(), mount_point.c_str()) != 0) {
    // The signal handlers would otherwise keep a pointer to the destroyed session.
    if (session) fuse_remove_signal_handlers(session.get());
    return Invalid(
        "cannot mount on {}; it takes the package fuse3, a directory that you may write, and in a "
        "container `--cap-add SYS_ADMIN`",
        Quote(options.mount_point));
  }
  Status outcome = announce();
  if (outcome) {
    const std::unique_ptr<fuse_loop_config, decltype(&fuse_loop_cfg_destroy)> threads(
        fuse_loop_cfg_create(), fuse_loop_cfg_destroy);
    fuse_loop_cfg_set_idle_threads(threads.get(), kIdleThreads);
    fuse_loop_cfg_set_max_threads(threads.get(), kMostThreads);
    if (const int ended = fuse_session_loop_mt(session.get(), threads.get()); ended < 0) {
      outcome = Fail(Code::kStorage, "lost the kernel's FUSE connection: {}; mount again",
                     std::strerror(-ended));
    }
  }
  fuse_session_unmount(session.get());
  fuse_remove_signal_handlers(session.get());
  return outcome;
}

}  // namespace

Result<std::uint64_t> Run(const Options& options, absl::FunctionRef<Status()> announce) {
  SHEAF_TRY(CheckMountPoint(options.mount_point));
  SHEAF_TRY(CheckDevice());
  Server server(options.endpoint);
  SHEAF_ASSIGN(const FileStatus root, server.GetStatus(options.root));
  if (!root.is_directory()) {
    return Invalid("{} is an item or a file; mount the directory that holds it",
                   Quote(options.root.view().text()));
  }
  server.LogFailures();

  FileSystem file_system(server, options.root, root);
  const Status served = ServeKernel(file_system, options, announce);
  SHEAF_TRY(file_system.Finish());
  SHEAF_TRY(served);
  return server.requests();
}

}  // namespace sheaf::mount

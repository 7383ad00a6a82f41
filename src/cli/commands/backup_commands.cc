#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/store_location.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "store/backup/backup.h"
#include "terminal/progress.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

using store::FrameParser;

// A restore only writes, so it needs no caches.
constexpr std::size_t kRestoreMemoryBytes = 512 * limits::kMiB;

struct BackupOptions {
  std::string destination;
};

// Checks the backup as it passes, so that a broken one is never kept. Returns its size.
Result<std::uint64_t> Receive(client::Client& client,
                              absl::FunctionRef<Status(std::string_view)> write) {
  terminal::ProgressBar progress("Saving");
  std::uint64_t bytes = 0;
  SHEAF_TRY(client.DownloadBackup([&](const client::ByteStream& stream) {
    const auto copy = [&](std::span<char> buffer) -> Result<std::size_t> {
      SHEAF_ASSIGN(const std::size_t size, stream.read(buffer));
      SHEAF_TRY(write({buffer.data(), size}));
      progress.ShowBytes(bytes += size);
      return size;
    };
    Status checked = FrameParser(copy).Skim();
    return checked ? checked
                   : Within("the backup broke off; see the server's log", checked.error());
  }));
  return bytes;
}

Status Backup(client::Client& client, const BackupOptions& options) {
  if (options.destination == "-") {
    if (terminal::OutputIsTerminal())
      return Invalid("a backup is not text; name a file, or use a pipe");
    SHEAF_TRY(MakeOutputPrivate());
    SHEAF_TRY(Receive(client, Print));
    return {};
  }
  SHEAF_ASSIGN(OutputFile file,
               OutputFile::Open(options.destination, OutputFile::Access::kOwnerOnly));
  SHEAF_ASSIGN(const std::uint64_t bytes,
               Receive(client, [&](std::string_view piece) { return file.Write(piece); }));
  SHEAF_TRY(file.CommitDurably());
  return Print(
      terminal::EscapeControls(fmt::format("Saved {} bytes to {}.", bytes, options.destination)) +
      "\n");
}

struct RestoreOptions {
  std::string source;
  LocationOptions target;
};

Status ReadShowingProgress(InputFile& file, std::string_view label,
                           absl::FunctionRef<Status(FrameParser::Source)> use) {
  terminal::ProgressBar progress(label);
  std::uint64_t bytes = 0;
  return use([&](std::span<char> buffer) -> Result<std::size_t> {
    SHEAF_ASSIGN(const std::size_t size, file.Read(buffer));
    bytes += size;
    if (file.size()) {
      progress.Show(static_cast<double>(bytes) / *file.size());
    } else {
      progress.ShowBytes(bytes);
    }
    return size;
  });
}

Status Restore(const RestoreOptions& options) {
  SHEAF_ASSIGN(const StoreLocation target, StoreLocation::Of(options.target, std::nullopt));
  // What can be read twice is checked first, so that a bad backup leaves the target alone.
  std::error_code ignored;
  if (options.source != "-" && std::filesystem::is_regular_file(options.source, ignored)) {
    SHEAF_ASSIGN(InputFile file, InputFile::Open(options.source));
    const Status checked = ReadShowingProgress(
        file, "Checking", [](FrameParser::Source source) { return FrameParser(source).Skim(); });
    if (!checked) return Within(options.source, checked.error());
  } else if (std::filesystem::is_directory(options.source, ignored)) {
    return Invalid("{} is a folder; give a file that `sheaf backup` wrote", Quote(options.source));
  }
  SHEAF_ASSIGN(InputFile file, InputFile::Open(options.source));
  SHEAF_TRY(ReadShowingProgress(file, "Loading", [&](FrameParser::Source source) {
    return store::Restore(source, [&] { return target.Open(kRestoreMemoryBytes); });
  }));
  return Print(terminal::EscapeControls("Restored the backup into " + target.description()) +
               ".\n");
}

}  // namespace

Command BackupCommand() {
  auto options = std::make_shared<BackupOptions>();
  return {.name = "backup",
          .summary = "Save a snapshot of a running server's whole store",
          .details = "Only its owner can read the file.",
          .examples = {"sheaf backup monday.sheaf",
                       "(umask 077; sheaf backup - | gzip > monday.sheaf.gz)"},
          .arguments = {{"DEST", &options->destination, "A file, or - for standard output"}},
          .run = WithClient(Backup, options)};
}

Command RestoreCommand() {
  auto options = std::make_shared<RestoreOptions>();
  return {.name = "restore",
          .summary = "Load a backup into an empty store that no server is using",
          .details = "If it is interrupted, no server opens the store until it has been run again.",
          .examples = {"sheaf restore monday.sheaf --data /var/lib/sheaf",
                       "sheaf backup - | sheaf restore - --engine mongodb://router:27017/sheaf"},
          .arguments = {{"SRC", &options->source, "A file, or - for standard input"},
                        {"--data DIR", &options->target.data, "The new store's folder"},
                        {"--engine URI", &options->target.engine,
                         "Or its MongoDB cluster; also taken from SHEAF_ENGINE"}},
          .run = [options] { return Restore(*options); }};
}

}  // namespace sheaf::cli

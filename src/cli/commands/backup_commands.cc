#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/commands/backup_files.h"
#include "cli/commands/commands.h"
#include "cli/commands/store_location.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "store/backup/restore.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

// A restore only writes, so it needs no caches.
constexpr std::size_t kRestoreMemoryBytes = 512 * limits::kMiB;

Status PrintBackupLine(std::string_view line) {
  return Print(terminal::EscapeControls(line) + '\n');
}

void WarnOfBackup(std::string_view text) {
  fmt::print(stderr, "sheaf: warning: {}\n", terminal::EscapeControls(text));
}

std::string CountOf(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

Result<Path> OptionalStorePath(const std::optional<std::string>& text) {
  return text ? ParseStorePath(*text) : Path();
}

struct BackupOptions {
  std::string destination;
  std::optional<std::string> table;
  std::optional<std::int64_t> keep;
};

struct SavedBackup {
  store::BackupHeader header;
  std::uint64_t bytes = 0;
};

// Checks the backup as it passes, so that a broken one is never kept.
Result<SavedBackup> Receive(client::Client& client, PathView table,
                            absl::FunctionRef<Status(std::string_view)> write) {
  terminal::ProgressBar progress("Saving");
  SavedBackup saved;
  SHEAF_TRY(client.DownloadBackup(table, [&](const client::ByteStream& stream) -> Status {
    Status written;
    const auto copy = [&](std::span<char> buffer) -> Result<std::size_t> {
      SHEAF_ASSIGN(const std::size_t size, stream.read(buffer));
      written = write({buffer.data(), size});
      progress.ShowBytes(saved.bytes += size);
      return written ? size : 0;
    };
    store::FrameParser frames;
    Status checked = store::ReadBackupSource(copy, [&](std::string_view& bytes) -> Status {
      SHEAF_ASSIGN(const std::optional<store::FrameKind> kind, frames.Take(bytes));
      if (kind != store::FrameKind::kHeader) return {};
      SHEAF_ASSIGN(saved.header, store::BackupHeader::Decode(frames.content()));
      return {};
    });
    SHEAF_TRY(std::move(written));
    if (checked) checked = frames.Finish();
    return checked ? checked
                   : Within("the backup broke off; see the server's log", checked.error());
  }));
  return saved;
}

Result<SavedBackup> SaveToFile(client::Client& client, PathView table,
                               const std::filesystem::path& path) {
  SHEAF_ASSIGN(OutputFile file, OutputFile::Open(path, OutputFile::Access::kOwnerOnly));
  SHEAF_ASSIGN(SavedBackup saved,
               Receive(client, table, [&](std::string_view piece) { return file.Write(piece); }));
  SHEAF_TRY(file.CommitDurably());
  return saved;
}

// A server that cannot note it, as on a full disk, makes the backup no worse.
void Confirm(client::Client& client, const store::BackupHeader& header) {
  if (header.is_of_table()) return;
  const Result<Json> reply = client.Call(
      "ConfirmBackup", {}, client::JsonObject().Int("Time", header.stamp / kNanosPerSecond).Text());
  if (reply) return;
  WarnOfBackup("the backup is whole, but the server's metrics will not show it: " +
               reply.error().detail);
}

Status BackUpIntoFolder(client::Client& client, PathView table, const BackupOptions& options) {
  if (options.destination == "-") return Invalid("--keep needs a folder in place of -");
  SHEAF_ASSIGN(const auto folder, BackupFolder::Open(options.destination));
  SHEAF_ASSIGN(const SavedBackup saved, SaveToFile(client, table, folder->unverified()));
  store::BackupAudit audit;
  if (Status whole = AuditBackupFile(folder->unverified(), audit); !whole) {
    return Within("no older backup was deleted, since the new one is bad", whole.error());
  }
  SHEAF_ASSIGN(const std::filesystem::path named, folder->Accept(saved.header));
  Confirm(client, saved.header);
  SHEAF_TRY(PrintBackupLine(fmt::format("Saved {} bytes to {}.", saved.bytes, named.native())));
  return folder->Prune(named, table, options.keep.value_or(1),
                       [](const std::filesystem::path& file, const Status& damage) {
                         if (damage) return PrintBackupLine("Deleted " + file.native() + '.');
                         WarnOfBackup(damage.error().detail + ". It does not count, and stays");
                         return Status();
                       });
}

Status Backup(client::Client& client, const BackupOptions& options) {
  SHEAF_ASSIGN(const Path table, OptionalStorePath(options.table));
  if (options.keep) return BackUpIntoFolder(client, table, options);
  if (options.destination == "-") {
    if (terminal::OutputIsTerminal())
      return Invalid("a backup is not text; name a file, or use a pipe");
    SHEAF_TRY(MakeOutputPrivate());
    SHEAF_ASSIGN(const SavedBackup saved, Receive(client, table, Print));
    Confirm(client, saved.header);
    return {};
  }
  SHEAF_ASSIGN(const SavedBackup saved, SaveToFile(client, table, options.destination));
  Confirm(client, saved.header);
  return PrintBackupLine(fmt::format("Saved {} bytes to {}.", saved.bytes, options.destination));
}

struct RestoreOptions {
  std::string source;
  std::optional<std::string> table;
  std::optional<std::string> to;
  bool lists = false;
  FormatOptions format;
  LocationOptions target;
};

Status ListBackedUpTables(const RestoreOptions& options) {
  store::BackupAudit audit;
  SHEAF_TRY(AuditBackupFile(options.source, audit));
  RowPrinter printer(options.format);
  const auto number = [](std::uint64_t count) {
    return Value::Int(static_cast<std::int64_t>(count));
  };
  for (const store::BackedUpTable& table : audit.Tables()) {
    SHEAF_TRY(printer.Add({{"table", Value::String(table.path)},
                           {"kind", Value::String(table.kind)},
                           {"rows", number(table.rows)},
                           {"files", number(table.files)},
                           {"bytes", number(table.bytes)}}));
  }
  return printer.Finish();
}

Status RestoreIntoServer(const RestoreOptions& options, std::unique_ptr<BackupInput> input) {
  SHEAF_ASSIGN(Path from, OptionalStorePath(options.table));
  if (!options.table) from = input->header().table;
  if (from.view().empty()) {
    return Invalid(
        "the backup is of a whole store. Give --table to restore one of its tables into a running "
        "server, or --data or --engine to restore all of it into a new store");
  }
  SHEAF_ASSIGN(const Path to, options.to ? ParseStorePath(*options.to) : from);
  SHEAF_ASSIGN(client::Endpoint endpoint, client::Endpoint::FromEnvironment());
  client::Client client(std::move(endpoint));
  const auto read = std::ref(*input);
  SHEAF_ASSIGN(const Json reply, client.RestoreTable(from, to, {read, input->size()}));
  const std::string taken = TimeOfBackup(input->header());
  input.reset();
  const auto count = [&](std::string_view member, std::string_view thing) {
    return CountOf(client::IntMember(reply, member).value_or(0), thing);
  };
  return PrintBackupLine(fmt::format("Restored {} as it was at {}, with {} and {}.",
                                     to.view().text(), taken, count("Rows", "row"),
                                     count("Files", "file")));
}

Status PrintRestoredKeys(const std::vector<store::AccessKey>& keys, std::string_view taken) {
  if (keys.empty()) return {};
  SHEAF_TRY(PrintBackupLine(
      fmt::format("It brings back {}. Revoke again any that you have revoked since {}:",
                  CountOf(keys.size(), "access key"), taken)));
  for (const store::AccessKey& key : keys) {
    const std::vector<std::string>& reach = key.tables.empty() ? key.containers : key.tables;
    SHEAF_TRY(PrintBackupLine(fmt::format("  {} ({}{}{})", key.name, NameOf(key.role),
                                          reach.empty() ? "" : ", for ", fmt::join(reach, ", "))));
  }
  return {};
}

Status RestoreIntoStore(const RestoreOptions& options, const StoreLocation& target,
                        std::unique_ptr<BackupInput> input) {
  // What can be read twice is checked first, so that a bad backup leaves the target alone.
  if (std::error_code ignored;
      options.source != "-" && std::filesystem::is_regular_file(options.source, ignored)) {
    input.reset();
    SHEAF_ASSIGN(input, BackupInput::Open(options.source, "Checking"));
    SHEAF_TRY(AboutBackup(options.source, store::CheckRestorable(std::ref(*input))));
    input.reset();
    SHEAF_ASSIGN(input, BackupInput::Open(options.source, "Loading"));
  }
  SHEAF_ASSIGN(const std::vector<store::AccessKey> keys,
               store::Restore(std::ref(*input), [&] { return target.Open(kRestoreMemoryBytes); }));
  const std::string taken = TimeOfBackup(input->header());
  input.reset();
  SHEAF_TRY(PrintBackupLine("Restored the backup into " + target.description() + '.'));
  return PrintRestoredKeys(keys, taken);
}

Status Restore(const RestoreOptions& options) {
  const bool names_store = options.target.data || options.target.engine;
  const bool names_table = options.table || options.to;
  if (options.lists) {
    if (!names_store && !names_table) return ListBackedUpTables(options);
    return Invalid("--list restores nothing; leave out the other flags");
  }
  if (names_store && names_table) {
    return Invalid("one table is restored into a running server; leave out --data and --engine");
  }
  // Without a flag, SHEAF_ENGINE may name the store.
  const Result<StoreLocation> target = StoreLocation::Of(options.target, std::nullopt);
  if (names_store && !target) return Fail(target.error());
  SHEAF_ASSIGN(auto input, BackupInput::Open(options.source, "Loading"));
  if (names_table || (!names_store && input->header().is_of_table())) {
    return RestoreIntoServer(options, std::move(input));
  }
  if (!target) {
    return Invalid("{}. To restore one table into a running server, give --table",
                   target.error().detail);
  }
  return RestoreIntoStore(options, *target, std::move(input));
}

Status Verify(const std::string& source) {
  store::BackupAudit audit;
  SHEAF_TRY(AuditBackupFile(source, audit));
  const store::BackupHeader& header = audit.header();
  std::uint64_t rows = 0;
  std::uint64_t files = 0;
  for (const store::BackedUpDirectory* const directory : audit.directories()) {
    rows += directory->rows;
    files += directory->files;
  }
  return PrintBackupLine(fmt::format("The backup of {}, taken at {}, is whole: {}, {}, {} and {}.",
                                     header.is_of_table() ? header.table.view().text() : "a store",
                                     TimeOfBackup(header), CountOf(audit.Tables().size(), "table"),
                                     CountOf(rows, "row"), CountOf(files, "file"),
                                     CountOf(audit.access_keys().size(), "access key")));
}

}  // namespace

Command BackupCommand() {
  auto options = std::make_shared<BackupOptions>();
  return {
      .name = "backup",
      .summary = "Save a running server's whole store, or one table",
      .details = "The backup is compressed, and only its owner can read the file.",
      .examples = {"sheaf backup monday.sheaf", "sheaf backup trips.sheaf --table bigdata/trips",
                   "sheaf backup /var/backups/sheaf --keep 7"},
      .arguments = {{"DEST", &options->destination,
                     "A file, or - for standard output; with --keep, a folder"},
                    {"--table PATH", &options->table, "Only this table, and all below it"},
                    {"--keep N",
                     &options->keep,
                     "Add a verified backup to the folder, and delete all but the N latest "
                     "good ones",
                     {.min = 1}}},
      .run = WithClient(Backup, options)};
}

Command RestoreCommand() {
  auto options = std::make_shared<RestoreOptions>();
  return {
      .name = "restore",
      .summary = "Load a backup: one table into a running server, or all into a new store",
      .details =
          "A table appears whole or not at all, and its name must be free. A whole store\n"
          "needs an empty target that no server is using. If that is interrupted, no server\n"
          "opens the store until it has been run again.",
      .examples = {"sheaf restore monday.sheaf --list",
                   "sheaf restore monday.sheaf --table bigdata/trips --to bigdata/trips-monday",
                   "sheaf restore monday.sheaf --data /var/lib/sheaf",
                   "sheaf backup - | sheaf restore - --engine mongodb://router:27017/sheaf"},
      .arguments = {{"SRC", &options->source, "A file, or - for standard input"},
                    {"--list", &options->lists, "List the backup's tables, and restore nothing"},
                    options->format.JsonFlag(),
                    {"--table PATH", &options->table,
                     "The table to restore, unless the backup is of one table"},
                    {"--to PATH", &options->to, "Its new path; by default the old one"},
                    {"--data DIR", &options->target.data, "The new store's folder"},
                    {"--engine URI", &options->target.engine,
                     "Or its MongoDB cluster; also taken from SHEAF_ENGINE"}},
      .run = [options] { return Restore(*options); }};
}

Command VerifyCommand() {
  auto source = std::make_shared<std::string>();
  return {.name = "verify",
          .summary = "Check a backup without restoring it",
          .details = "It needs no server.",
          .examples = {"sheaf verify monday.sheaf"},
          .arguments = {{"SRC", source.get(), "A file, or - for standard input"}},
          .run = [source] { return Verify(*source); }};
}

}  // namespace sheaf::cli

#include "base/limits.h"
#include "cli/commands/commands.h"
#include "cli/commands/item_address.h"
#include "cli/framework/arguments.h"
#include "cli/output/row_printer.h"
#include "client/plain_json.h"
#include "model/names.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::Directory;
using client::JsonObject;
using client::Object;

bool IsMissing(const Status& status) { return !status && status.error().code == Code::kNotFound; }

Status PrintContainers(Client& client, const FormatOptions& format) {
  SHEAF_ASSIGN(const auto containers, client.ListContainers());
  RowPrinter printer(format);
  for (const client::ContainerEntry& container : containers) {
    SHEAF_TRY(printer.Add({{"name", Value::String(container.name)},
                           {"id", Value::Int(container.id)},
                           {"created", Value::String(container.created)}}));
  }
  return printer.Finish();
}

struct ContainerOptions {
  std::string name;
  FormatOptions format;
};

Status ListContainers(Client& client, const ContainerOptions& options) {
  return PrintContainers(client, options.format);
}

Status CallOnContainer(Client& client, std::string_view function, std::string_view name) {
  SHEAF_TRY(CheckContainerName(name));
  SHEAF_ASSIGN(const Path path, Path::Parse(name));
  SHEAF_TRY(client.Call(function, client::Object(path)));
  return {};
}

Status CreateContainer(Client& client, const ContainerOptions& options) {
  return CallOnContainer(client, "CreateContainer", options.name);
}

Status DeleteContainer(Client& client, const ContainerOptions& options) {
  Status deleted = CallOnContainer(client, "DeleteContainer", options.name);
  if (deleted || deleted.error().code != Code::kNotEmpty) return deleted;
  return Fail(Code::kNotEmpty,
              "the container {0} is not empty; first remove what `sheaf ls {0}` shows, with "
              "`sheaf rm -r`",
              options.name);
}

struct LsOptions {
  std::string path;
  FormatOptions format;
};

Status AddEntry(RowPrinter& printer, const client::DirectoryEntry& entry) {
  return printer.Add({{"name", Value::String(entry.name)},
                      {"type", Value::String(entry.is_directory ? "directory" : "object")},
                      {"size", Value::Int(entry.size)},
                      {"modified", Value::String(entry.modified)}});
}

Result<client::DirectoryEntry> EntryOfObject(Client& client, const ItemAddress& address) {
  JsonObject request;
  request.String("AttributesToGet", "__size,__mtime_secs,__mtime_nsecs");
  SHEAF_ASSIGN(const Json reply, address.Call(client, "GetItem", request));
  SHEAF_ASSIGN(const Json item, client::Member(reply, "Item"));
  BlobStore blobs;
  SHEAF_ASSIGN(const std::vector<Attribute> attributes, client::ParseTypedItem(item, blobs));
  client::DirectoryEntry entry{.name = address.name()};
  Timestamp modified;
  for (const auto& [name, value] : attributes) {
    if (name == "__size") entry.size = value.as_int();
    if (name == "__mtime_secs") modified.seconds = value.as_int();
    if (name == "__mtime_nsecs") modified.nanos = static_cast<std::int32_t>(value.as_int());
  }
  client::AppendDisplayText(entry.modified, Value::Time(modified));
  return entry;
}

Status Ls(Client& client, const LsOptions& options) {
  if (options.path.find_first_not_of('/') == std::string::npos) {
    return PrintContainers(client, options.format);
  }
  RowPrinter printer(options.format);
  if (!EndsInLongName(options.path)) {
    SHEAF_ASSIGN(const Path path, ParseStorePath(options.path));
    const Status listed = client.List(path, [&](auto entries) -> Status {
      for (const client::DirectoryEntry& entry : entries) SHEAF_TRY(AddEntry(printer, entry));
      return {};
    });
    if (listed) return printer.Finish();
    if (!IsMissing(listed) || options.path.ends_with('/')) return listed;
  }
  SHEAF_ASSIGN(const ItemAddress address, ItemAddress::Parse(options.path));
  SHEAF_ASSIGN(const client::DirectoryEntry entry, EntryOfObject(client, address));
  SHEAF_TRY(AddEntry(printer, entry));
  return printer.Finish();
}

struct MvOptions {
  std::string source;
  std::string destination;
  bool keep_existing = false;
  bool replace = false;
};

Status RefuseOtherContainer(Client& client, PathView source) {
  SHEAF_ASSIGN(const bool is_directory, client.Exists(Directory(source)));
  if (!is_directory) {
    return Invalid(
        "nothing moves between containers; for one object, use `sheaf cp` and `sheaf rm`");
  }
  return Invalid("nothing moves between containers, so {} stays as it is; choose a path in {}",
                 source.text(), source.container());
}

// Rename takes paths, which cannot hold such a name.
Status MoveLongName(Client& client, const MvOptions& options) {
  SHEAF_ASSIGN(const ItemAddress source, ItemAddress::Parse(options.source));
  SHEAF_ASSIGN(const ItemAddress destination, ItemAddress::Parse(options.destination));
  if (source.directory() != destination.directory()) {
    return Invalid(
        "an item with a name over {} bytes moves only within its directory; copy it with "
        "`sheaf get` and `sheaf put`",
        limits::kNameBytes);
  }
  std::string operations =
      fmt::format(R"({{"Move":{{"Key":{},"To":{}}}}})", source.KeyJson(), destination.KeyJson());
  if (options.keep_existing) {
    operations = fmt::format(R"({{"Put":{{"Key":{},"UpdateMode":"CreateNewItemOnly"}}}},{})",
                             destination.KeyJson(), operations);
  }
  SHEAF_TRY(client.Call("Transact", Directory(source.directory()),
                        fmt::format(R"({{"CrossGroup":true,"Operations":[{}]}})", operations)));
  return {};
}

Status Mv(Client& client, const MvOptions& options) {
  if (options.keep_existing && options.replace) {
    return Invalid("give --no-clobber or --replace, not both");
  }
  if (!options.replace && (EndsInLongName(options.source) || EndsInLongName(options.destination))) {
    return MoveLongName(client, options);
  }
  SHEAF_ASSIGN(const Path source, ParseStorePath(options.source));
  SHEAF_ASSIGN(Path destination, ParseStorePath(options.destination));
  if (source.view().is_container()) {
    return Invalid("{} is a container, which cannot be moved; name something in it",
                   options.source);
  }
  if (source.view().container() != destination.view().container()) {
    return RefuseOtherContainer(client, source);
  }
  // `mv old/ new/` renames a directory, while `mv old new/` moves something into one.
  const bool only_directory = options.source.ends_with('/') || options.replace;
  if (options.replace && destination.view().is_container()) {
    return Invalid("{} is a container; with --replace, name the table that is to be replaced",
                   options.destination);
  }
  if (destination.view().is_container() ||
      (options.destination.ends_with('/') && !only_directory)) {
    SHEAF_TRY(destination.AppendName(source.view().name()));
  } else if (!only_directory && !options.keep_existing) {
    SHEAF_ASSIGN(const bool moves_object, client.Exists(Object(source)));
    if (moves_object) SHEAF_TRY(CheckNotDirectory(client, destination));
  }
  JsonObject members;
  members.String("To", destination.view().inside()).Bool("Overwrite", !options.keep_existing);
  if (options.replace) members.Bool("Replace", true);
  const std::string request = members.Text();
  Result<Json> moved = client.Call("Rename", {source, only_directory}, request);
  if (!moved && moved.error().code == Code::kNotFound && !only_directory) {
    moved = client.Call("Rename", Directory(source), request);
  }
  if (moved) return {};
  const Code code = moved.error().code;
  if (code == Code::kItemExists || code == Code::kNotEmpty) {
    return Fail(code, "{} exists{}, so nothing was moved; {}, or choose another name",
                destination.view().text(), code == Code::kNotEmpty ? " and is not empty" : "",
                code == Code::kNotEmpty ? "add --replace to drop it" : "remove it first");
  }
  return Fail(moved.error());
}

struct RmOptions {
  std::vector<std::string> paths;
  bool recursive = false;
  bool purge = false;
  bool force = false;
  ItemKeyOptions keys;
};

Status RemoveItem(Client& client, std::string_view text, const ItemKeyOptions& keys) {
  SHEAF_ASSIGN(const ItemAddress given, ItemAddress::Parse(client, text, keys));
  SHEAF_ASSIGN(const ItemAddress found, given.Find(client));
  return found.Delete(client);
}

Status Remove(Client& client, client::Target target, const RmOptions& options) {
  if (options.recursive) {
    const Result<Json> dropped = client.Call("DropTable", Directory(target.path),
                                             options.purge ? R"({"Purge":true})" : "{}");
    if (dropped) return {};
    if (dropped.error().code != Code::kNotFound) return Fail(dropped.error());
  }
  // To the server, deleting what is missing is a success. Here it is more likely a typing mistake.
  if (target.is_directory) {
    SHEAF_ASSIGN(const bool exists, client.Exists(target));
    if (exists) return client.Delete(target);
  } else if (Status removed = RemoveItem(client, target.path.text(), {}); !IsMissing(removed)) {
    return removed;
  }
  return ExplainMissingObject(
      client, target.path,
      {Code::kNotFound, fmt::format("{}: No such file or directory; `sheaf rm -f` lets that pass",
                                    target.path.text())},
      "`sheaf rm -r` removes it with all that it holds");
}

Status Rm(Client& client, const RmOptions& options) {
  const bool by_key = options.keys.key || options.keys.sorting_key;
  if (by_key && (options.recursive || options.paths.size() > 1)) {
    return Invalid("--key names one item of one table; give one path, and leave out -r");
  }
  if (options.purge && !options.recursive) return Invalid("--purge is for a directory; add -r");
  // Nullopt stands for an item that no path can name.
  std::vector<std::optional<Path>> paths;
  for (const std::string& text : options.paths) {
    std::optional<Path>& path = paths.emplace_back();
    if (by_key || EndsInLongName(text)) continue;
    SHEAF_ASSIGN(path, ParseStorePath(text));
    if (path->view().is_container()) {
      return Invalid("{} is a container; `sheaf container delete` removes an empty one", text);
    }
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string& text = options.paths[i];
    Status removed = paths[i] ? Remove(client, {*paths[i], text.ends_with('/')}, options)
                              : RemoveItem(client, text, options.keys);
    if (!removed && !(options.force && IsMissing(removed))) return removed;
  }
  return {};
}

}  // namespace

Command ContainerCommand() {
  auto options = std::make_shared<ContainerOptions>();
  const Argument name{"NAME", &options->name, "Of a-z, 0-9, - and _"};
  return {.name = "container",
          .summary = "List, create and delete containers",
          .examples = {"sheaf container create logs", "sheaf container list"},
          .subcommands = {{.name = "list",
                           .summary = "List the containers",
                           .examples = {"sheaf container list"},
                           .arguments = {options->format.JsonFlag(), options->format.TableFlag()},
                           .run = WithClient(ListContainers, options)},
                          {.name = "create",
                           .summary = "Create a container, unless it exists",
                           .examples = {"sheaf container create logs"},
                           .arguments = {name},
                           .run = WithClient(CreateContainer, options)},
                          {.name = "delete",
                           .summary = "Delete an empty container",
                           .examples = {"sheaf container delete logs"},
                           .arguments = {name},
                           .run = WithClient(DeleteContainer, options)}}};
}

Command LsCommand() {
  auto options = std::make_shared<LsOptions>();
  return {.name = "ls",
          .summary = "List a directory, or the containers",
          .details =
              "A table is a directory, and its items are objects. Size counts a file's "
              "bytes, not attributes.",
          .examples = {"sheaf ls", "sheaf ls bigdata/trips"},
          .arguments = {{"[PATH]", &options->path, "A container, a directory or one object"},
                        options->format.JsonFlag(),
                        options->format.TableFlag()},
          .run = WithClient(Ls, options)};
}

Command MvCommand() {
  auto options = std::make_shared<MvOptions>();
  return {
      .name = "mv",
      .summary = "Rename an item, a file or a whole table, atomically",
      .details =
          "Both paths are in one container. Missing parents are created, and an object "
          "or an empty\ndirectory at DESTINATION is replaced.",
      .examples = {"sheaf mv bigdata/trips bigdata/trips-2024",
                   "sheaf mv bigdata/inbox/a.csv bigdata/done/",
                   "sheaf mv --replace bigdata/prices-new bigdata/prices"},
      .arguments = {{"SOURCE", &options->source, "With a final slash, only a directory"},
                    {"DESTINATION", &options->destination,
                     "The new path; with a final slash that SOURCE lacks, its directory"},
                    {"-n,--no-clobber", &options->keep_existing, "Fail if DESTINATION exists"},
                    {"--replace", &options->replace,
                     "Put the table SOURCE in the place of the table DESTINATION, dropping that"}},
      .run = WithClient(Mv, options)};
}

Command RmCommand() {
  auto options = std::make_shared<RmOptions>();
  return {.name = "rm",
          .summary = "Remove items, files or whole tables",
          .details = "Paths are removed in order, up to the first failure.",
          .examples = {"sheaf rm bigdata/trips/ann.1 bigdata/trips/ann.2",
                       "sheaf rm bigdata/orders --key ann@shop.example --sorting-key 10",
                       "sheaf rm -r bigdata/trips"},
          .arguments =
              {{"PATH", &options->paths, "An object; with a final slash, an empty directory"},
               {"-r,--recursive", &options->recursive,
                "Remove a directory and all below it, in one atomic step"},
               {"--purge", &options->purge,
                "With -r: free its space now, so that `sheaf table undrop` cannot bring it back"},
               {"-f,--force", &options->force, "Let a missing path pass"},
               options->keys.KeyFlag(),
               options->keys.SortingKeyFlag()},
          .run = WithClient(Rm, options)};
}

}  // namespace sheaf::cli

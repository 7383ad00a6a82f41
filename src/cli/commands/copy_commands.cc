#include <algorithm>
#include <filesystem>

#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/item_address.h"
#include "cli/framework/arguments.h"
#include "cli/framework/io.h"
#include "model/names.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

using client::ByteStream;
using client::Client;
using client::JsonObject;

constexpr std::string_view kLocalHint = "A local path starts with ./, ../ or /";

Status Drain(const ByteStream& stream, absl::FunctionRef<Status(std::string_view)> write) {
  std::vector<char> buffer(256 * limits::kKiB);
  while (true) {
    SHEAF_ASSIGN(const std::size_t size, stream.read(buffer));
    if (size == 0) return {};
    SHEAF_TRY(write({buffer.data(), size}));
  }
}

// Where the last character starts, which the next piece may continue. The end, if it is ASCII.
std::size_t StartOfOpenCharacter(std::string_view text) {
  constexpr std::size_t kLongestCharacter = 4;
  for (std::size_t back = 1; back < kLongestCharacter && back <= text.size(); ++back) {
    if ((text[text.size() - back] & 0xC0) == 0xC0) return text.size() - back;
  }
  return text.size();
}

Status PrintStream(const ByteStream& stream) {
  if (!terminal::OutputIsTerminal()) return Drain(stream, Print);
  std::string held;
  SHEAF_TRY(Drain(stream, [&](std::string_view piece) {
    const std::size_t whole = StartOfOpenCharacter(held.append(piece));
    const std::string shown =
        terminal::EscapeControls(std::string_view(held).substr(0, whole), "\n\t");
    held.erase(0, whole);
    return Print(shown);
  }));
  return Print(terminal::EscapeControls(held, "\n\t"));
}

Status Download(Client& client, PathView path, absl::FunctionRef<Status(const ByteStream&)> use) {
  const Status status = client.Download(path, use);
  if (status) return {};
  return ExplainMissingObject(client, path, status.error(), "`sheaf ls` shows the files in it");
}

struct CatOptions {
  std::vector<std::string> paths;
};

Status Cat(Client& client, const CatOptions& options) {
  for (const std::string& text : options.paths) {
    SHEAF_ASSIGN(const Path path, ParseObjectPath(text));
    SHEAF_TRY(Download(client, path, PrintStream));
  }
  return {};
}

struct CpOptions {
  Client::WriteMode mode() const {
    return append ? Client::WriteMode::kAppend : Client::WriteMode::kReplace;
  }

  std::string source;
  std::string destination;
  bool append = false;
};

// Only the path's spelling decides whether it is local, so a command means the same whatever files
// exist.
bool IsLocal(std::string_view path) {
  const std::string_view first = path.substr(0, path.find('/'));
  return path == "-" || path.starts_with('/') || first == "." || first == "..";
}

Result<Path> StoreDestination(Client& client, const CpOptions& options) {
  SHEAF_ASSIGN(Path path, ParseStorePath(options.destination));
  if (!path.view().is_container() && !options.destination.ends_with('/')) {
    SHEAF_TRY(CheckNotDirectory(client, path));
    return path;
  }
  if (options.source == "-") return ParseObjectPath(options.destination);
  SHEAF_TRY(path.AppendName(std::filesystem::path(options.source).filename().native()));
  return path;
}

Status CopyIn(Client& client, const CpOptions& options) {
  SHEAF_ASSIGN(InputFile file, InputFile::Open(options.source));
  SHEAF_ASSIGN(const Path destination, StoreDestination(client, options));
  const auto read = [&](std::span<char> buffer) { return file.Read(buffer); };
  return client.Upload(destination, {read, file.size()}, options.mode());
}

// A local copy of an item that is nothing but attributes would be empty, and pass for a backup.
Status RefuseBareItem(Client& client, PathView source) {
  SHEAF_ASSIGN(const Json status, client.Call("GetStatus", client::Object(source)));
  const std::optional<Json> names = status.Find("Attributes");
  if (!names || (names->size() == 0 && !status.Find("HasHidden"))) return {};
  return Invalid("{} has only attributes, which a local file cannot hold; `sheaf get` prints them",
                 source.text());
}

Status CopyOut(Client& client, PathView source, const CpOptions& options) {
  if (options.append) {
    return Invalid("--append adds to a file in the store; for a local one, use `sheaf cat >>`");
  }
  if (options.destination == "-") return Download(client, source, PrintStream);
  std::filesystem::path destination = options.destination;
  if (std::error_code absent; std::filesystem::is_directory(destination, absent)) {
    destination /= source.name();
  }
  return Download(client, source, [&](const ByteStream& stream) -> Status {
    if (stream.size == 0) {
      Client second_client(client.endpoint());
      SHEAF_TRY(RefuseBareItem(second_client, source));
    }
    SHEAF_ASSIGN(OutputFile file, OutputFile::Open(destination));
    SHEAF_TRY(Drain(stream, [&](std::string_view piece) { return file.Write(piece); }));
    return file.Commit();
  });
}

// Whether an item at `path` has this attribute from its name or its directory.
bool IsGivenByPlace(std::string_view attribute, PathView path,
                    const client::TableDefinition& definition) {
  if (!definition.is_declared) return false;
  for (PathView at = path.parent(); IsPartitionName(at.name()); at = at.parent()) {
    if (at.name().starts_with(fmt::format("{}=", attribute))) return true;
  }
  return std::ranges::count(definition.keys, attribute, &client::TableDefinition::Column::name) > 0;
}

// A declared table refuses attributes under a name that is no key. This finds that out before the
// bytes are written, with a transaction that cannot commit.
Status CheckTakesItem(Client& client, PathView destination) {
  const std::string put = JsonObject()
                              .String("Key", destination.name())
                              .Raw("Item", R"({"any attribute":{"BOOL":true}})")
                              .Text();
  const std::string check =
      JsonObject().String("Key", destination.name()).String("ConditionExpression", "false").Text();
  const Result<Json> tried =
      client.Call("Transact", client::Directory(destination.parent()),
                  fmt::format(R"({{"Operations":[{{"Put":{}}},{{"Check":{}}}]}})", put, check));
  if (!tried && tried.error().code != Code::kConditionFailed) return Fail(tried.error());
  return {};
}

// The PutItem request that gives `destination` the attributes of `source`. Nullopt for a plain file
// that goes into a declared table, where it would become a row.
Result<std::optional<std::string>> AttributeCopy(Client& client, PathView source,
                                                 PathView destination) {
  // If this fails for a reason that matters, so does the write.
  const client::TableDefinition definition =
      DefinitionForWriting(client, destination.parent()).value_or(client::TableDefinition());
  const Result<Json> reply =
      client.Call("GetItem", client::Object(source), R"({"AttributesToGet":"**"})");
  if (!reply) return ExplainMissingObject(client, source, reply.error(), "name a file in it");
  SHEAF_ASSIGN(const Json item, client::Member(*reply, "Item"));
  JsonObject attributes;
  bool is_plain_file = true;
  SHEAF_TRY(item.ForEachMember([&](std::string_view name, Json value) -> Status {
    if (FindSystemAttribute(name)) return {};
    is_plain_file = false;
    if (!IsGivenByPlace(name, destination, definition)) attributes.Raw(name, value.Text());
    return {};
  }));
  if (definition.is_declared && is_plain_file) return std::nullopt;
  if (definition.is_declared) SHEAF_TRY(CheckTakesItem(client, destination));
  std::string request = JsonObject().Raw("Item", attributes.Text()).Text();
  if (request.size() <= limits::kJsonBodyBytes) return request;
  return Fail(Code::kTooLarge,
              "the attributes of {} take {} bytes and a request's limit is {}, so nothing was "
              "copied; `sheaf mv` has no such limit",
              source.text(), request.size(), limits::kJsonBodyBytes);
}

Status CopyWithin(Client& client, PathView source, const CpOptions& options) {
  SHEAF_ASSIGN(const Path destination, StoreDestination(client, options));
  std::optional<std::string> attributes;
  if (!options.append) {
    SHEAF_ASSIGN(attributes, AttributeCopy(client, source, destination));
  }
  Client writer(client.endpoint());
  SHEAF_TRY(Download(client, source, [&](const ByteStream& stream) {
    return writer.Upload(destination, stream, options.mode());
  }));
  if (!attributes) return {};
  const Result<Json> put = writer.Call("PutItem", client::Object(destination), *attributes);
  if (!put) return Within("copied the bytes, but not the attributes", put.error());
  return {};
}

Status Copy(Client& client, const CpOptions& options) {
  if (IsLocal(options.source)) return CopyIn(client, options);
  const Result<Path> source = ParseObjectPath(options.source);
  if (!source) return Invalid("{}. {}", source.error().detail, kLocalHint);
  return IsLocal(options.destination) ? CopyOut(client, *source, options)
                                      : CopyWithin(client, *source, options);
}

Status Cp(Client& client, const CpOptions& options) {
  if (IsLocal(options.source) && IsLocal(options.destination)) {
    return Invalid(
        "{} and {} are both local; a path in the store starts with its container, like "
        "bigdata/files/a.csv",
        Quote(options.source), Quote(options.destination));
  }
  Status copied = Copy(client, options);
  if (!copied && copied.error().code == Code::kContainerNotFound) {
    copied.error().detail += fmt::format(". {}", kLocalHint);
  }
  return copied;
}

}  // namespace

Command CatCommand() {
  auto options = std::make_shared<CatOptions>();
  return {.name = "cat",
          .summary = "Print files",
          .details =
              "A pipe or a file gets the exact bytes. On a terminal, control characters are "
              "spelt out.",
          .examples = {"sheaf cat bigdata/files/trips.csv | head"},
          .arguments = {{"PATH", &options->paths, "A file, as CONTAINER/DIRECTORY/NAME"}},
          .run = WithClient(Cat, options)};
}

Command CpCommand() {
  auto options = std::make_shared<CpOptions>();
  return {.name = "cp",
          .summary = "Copy a file to, from or within the store",
          .details =
              "A local path starts with ./, ../ or /, and - is standard input or output. Any "
              "other path is in\nthe store. A copy within the store takes the attributes too.",
          .examples = {"sheaf cp ./trips.csv bigdata/files/", "sheaf cp bigdata/files/trips.csv .",
                       "sheaf cp bigdata/files/trips.csv users/ann/trips.csv",
                       "date | sheaf cp --append - bigdata/files/log.txt"},
          .arguments = {{"SOURCE", &options->source, "The file to read"},
                        {"DESTINATION", &options->destination,
                         "The file to write; with a final slash, its directory"},
                        {"--append", &options->append, "Add to the end of a file in the store"}},
          .run = WithClient(Cp, options)};
}

}  // namespace sheaf::cli

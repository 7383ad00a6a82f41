#include "mount/server.h"

#include "base/log.h"
#include "client/table_definition.h"

namespace sheaf::mount {
namespace {

using client::Client;
using client::JsonObject;

// After a timeout, calls fail at once for this long, so that those which queued behind one another
// do not each wait in turn.
constexpr std::chrono::seconds kPauseAfterTimeout{1};

// The items of a table mostly have the same attributes, so they share the `previous` list.
Result<FileStatus> ParseStatus(Json json, Instant asked, const FileStatus* previous = nullptr) {
  SHEAF_TRY(client::Member(json, "Id"));
  const auto number = [&](std::string_view name) {
    return client::IntMember(json, name).value_or(0);
  };
  FileStatus status{.id = number("Id"),
                    .size = static_cast<std::uint64_t>(number("Size")),
                    .mode = static_cast<std::uint32_t>(number("Mode")),
                    .uid = static_cast<std::uint32_t>(number("Uid")),
                    .gid = static_cast<std::uint32_t>(number("Gid")),
                    .modified = number("Modified"),
                    .accessed = number("Accessed"),
                    .changed = number("Changed"),
                    .has_hidden_attributes = json.Find("HasHidden").has_value(),
                    .asked = asked,
                    .answered = Now()};
  const std::optional<Json> attributes = json.Find("Attributes");
  if (!attributes) return status;
  std::string names;
  SHEAF_TRY(attributes->ForEachElement([&](Json name) {
    names.append(kAttributePrefix).append(name.AsString().value_or("")).push_back('\0');
    return Status();
  }));
  if (previous != nullptr && previous->attributes && *previous->attributes == names) {
    status.attributes = previous->attributes;
  } else {
    status.attributes = std::make_shared<const std::string>(std::move(names));
  }
  return status;
}

}  // namespace

template <typename Request>
auto Server::Ask(Request request) -> decltype(request(std::declval<Client&>())) {
  SHEAF_ASSIGN(std::unique_ptr<Client> client, Borrow());
  const Instant asked = Now();
  auto outcome = request(*client);
  Return(std::move(client), asked, outcome ? nullptr : &outcome.error());
  return outcome;
}

Result<std::unique_ptr<Client>> Server::Borrow() {
  const std::lock_guard lock(mutex_);
  if (Now() < silent_until_) return Fail(Code::kUnavailable, "the server does not answer");
  ++requests_;
  if (idle_.empty()) return std::make_unique<Client>(endpoint_);
  std::unique_ptr<Client> client = std::move(idle_.back());
  idle_.pop_back();
  return client;
}

void Server::Return(std::unique_ptr<Client> client, Instant asked, const Error* error) {
  const bool failed =
      error != nullptr && (error->code == Code::kUnavailable || error->code == Code::kStorage ||
                           error->code == Code::kUnauthenticated);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(client));
  if (failed && endpoint_.timeout && Now() - asked >= *endpoint_.timeout) {
    silent_until_ = Now() + kPauseAfterTimeout;
  }
  if (std::exchange(failing_, failed) == failed || !logs_) return;
  if (failed) {
    LogError(error->detail);
  } else {
    LogInfo("the server answers again");
  }
}

Result<FileStatus> Server::GetStatus(PathView path) {
  if (!path.empty()) return Change("GetStatus", client::Object(path), {});
  // The list of containers has no status of its own, but asking for it finds a server that is down.
  const Instant asked = Now();
  SHEAF_TRY(Ask([](Client& client) { return client.ListContainers(); }));
  return FileStatus{.id = 1,
                    .mode = S_IFDIR | 0555,
                    .modified = started_,
                    .accessed = started_,
                    .changed = started_,
                    .asked = asked,
                    .answered = Now()};
}

Result<Page> Server::ListContainers() {
  SHEAF_ASSIGN(const auto containers, Ask([](Client& client) { return client.ListContainers(); }));
  Page page;
  for (const client::ContainerEntry& container : containers) {
    SHEAF_ASSIGN(const Path path, Path::Parse(container.name));
    Result<FileStatus> status = GetStatus(path);
    if (!status && status.error().code == Code::kContainerNotFound) continue;
    SHEAF_TRY(status);
    page.entries.push_back({container.name, *std::move(status)});
  }
  return page;
}

Result<Page> Server::List(PathView directory, std::string_view after) {
  if (directory.empty()) {
    SHEAF_ASSIGN(Page page, ListContainers());
    std::erase_if(page.entries, [&](const Page::Entry& entry) { return entry.name <= after; });
    return page;
  }
  return Ask([&](Client& client) -> Result<Page> {
    const Instant asked = Now();
    SHEAF_ASSIGN(const Json reply, client.Call("ListStatus", client::Directory(directory),
                                               JsonObject().String("After", after).Text()));
    SHEAF_ASSIGN(const Json entries, client::Member(reply, "Entries"));
    SHEAF_ASSIGN(const Json more, client::Member(reply, "More"));
    Page page{.more = more.AsBool() == true};
    page.entries.reserve(entries.size());
    SHEAF_TRY(entries.ForEachElement([&](Json entry) -> Status {
      const FileStatus* const previous =
          page.entries.empty() ? nullptr : &page.entries.back().status;
      SHEAF_ASSIGN(FileStatus status, ParseStatus(entry, asked, previous));
      page.entries.push_back({std::string(client::StringMember(entry, "Name")), std::move(status)});
      return {};
    }));
    return page;
  });
}

Result<FileStatus> Server::Change(std::string_view function, client::Target target,
                                  const JsonObject& members) {
  return Ask([&](Client& client) -> Result<FileStatus> {
    const Instant asked = Now();
    SHEAF_ASSIGN(const Json reply, client.Call(function, target, members.Text()));
    return ParseStatus(reply, asked);
  });
}

Result<std::optional<std::string>> Server::GetAttribute(PathView item, std::string_view name) {
  return Ask([&](Client& client) -> Result<std::optional<std::string>> {
    // AttributesToGet would trim such a name.
    const bool padded = name.starts_with(' ') || name.ends_with(' ');
    const JsonObject members = JsonObject().String("AttributesToGet", padded ? "*" : name);
    SHEAF_ASSIGN(const Json reply, client.Call("GetItem", client::Object(item), members.Text()));
    SHEAF_ASSIGN(const Json attributes, client::Member(reply, "Item"));
    if (const std::optional<Json> value = attributes.Find(name)) return value->Text();
    return std::nullopt;
  });
}

Result<bool> Server::IsDeclaredTable(PathView directory) {
  SHEAF_ASSIGN(const client::TableDefinition definition,
               Ask([&](Client& client) { return client::DescribeTable(client, directory); }));
  return definition.is_declared;
}

Status Server::Rename(client::Target from, PathView to, bool overwrite) {
  return Ask([&](Client& client) -> Status {
    SHEAF_TRY(
        client.Call("Rename", from,
                    JsonObject().String("To", to.inside()).Bool("Overwrite", overwrite).Text()));
    return {};
  });
}

Status Server::Delete(client::Target target) {
  return Ask([&](Client& client) { return client.Delete(target); });
}

Status Server::Write(PathView file, std::int64_t id, std::optional<std::uint64_t> offset,
                     std::string_view bytes, const std::function<Status()>& before_end) {
  return Ask([&](Client& client) { return client.WritePart(file, id, offset, bytes, before_end); });
}

Result<std::size_t> Server::Read(PathView file, std::int64_t id, std::uint64_t offset,
                                 std::span<char> buffer) {
  return Ask([&](Client& client) { return client.ReadPart(file, id, offset, buffer); });
}

}  // namespace sheaf::mount

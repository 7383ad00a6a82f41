#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/catalog/directory.h"
#include "store/store.h"

// Containers and directories. Each change is one transaction on the catalog.
namespace sheaf::store {

struct Container {
  std::string name;
  std::uint64_t id = 0;
  Nanos created = 0;
};

// In order of name.
Result<std::vector<Container>> ListContainers(Session& session);
// Succeeds if it exists.
Status CreateContainer(Session& session, std::string_view name);
// kNotEmpty unless it is empty. Its dropped tables go with it.
Status DeleteContainer(Session& session, std::string_view name);

// These two are kNotFound if there is none. The first is nearly free, and the second costs a read.
// The second also shows a caller the directories above its tables.
Result<Table> GetTable(Session& session, PathView path);
Result<Directory> GetDirectory(Session& session, PathView path);
// A missing table has the id 0, and the definition that a write would give it.
Result<Table> FindTable(Session& session, PathView path);
// With its parents. Succeeds if it exists.
Status MakeDirectory(Session& session, PathView path);

// Lets `change` set the mode, the owner and the times of an existing directory, which it returns.
Result<Directory> SetDirectoryMetadata(Session& session, PathView path,
                                       absl::FunctionRef<void(Directory&)> change);
// Sets or clears the default time to live of a table, which it creates if need be.
Status SetTimeToLive(Session& session, PathView path, std::optional<std::int64_t> seconds);

// These three fail with kNotFound on a missing directory, and refuse a container's root.

// kNotEmpty if it holds a directory or a live item.
Status RemoveEmptyDirectory(Session& session, PathView path);
// Removes it and all below it at once. It can come back for a while: see dropped.h.
Status DropDirectory(Session& session, PathView path);
// The same for good, and the collector returns its space without delay.
Status PurgeDirectory(Session& session, PathView path);

}  // namespace sheaf::store

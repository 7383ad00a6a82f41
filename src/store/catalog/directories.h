#pragma once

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
// kNotEmpty unless it is empty.
Status DeleteContainer(Session& session, std::string_view name);

// kNotFound if there is none.
Result<Directory> GetDirectory(Session& session, PathView path);
// With its parents. Succeeds if it exists.
Status MakeDirectory(Session& session, PathView path);

// Lets `change` set the mode, owner, times or default time to live.
enum class IfMissing : std::uint8_t { kFail, kCreate };
Status ChangeDirectory(Session& session, PathView path, IfMissing if_missing,
                       absl::FunctionRef<void(Directory&)> change);

// These two fail with kNotFound on a missing directory, and refuse a container's root.

// kNotEmpty if it holds a directory or a live item.
Status RemoveEmptyDirectory(Session& session, PathView path);
// Removes it and all below it at once; the collector returns the space later.
Status DropDirectory(Session& session, PathView path);

}  // namespace sheaf::store

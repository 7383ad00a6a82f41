#pragma once

#include <cstdint>
#include <span>

#include "store/catalog/catalog.h"

// The steps that removing, renaming and redefining a directory share.
namespace sheaf::store {

// kInvalidArgument for a container's root.
Status RefuseRoot(PathView path);

// kInvalidArgument for a table that is protected against being dropped.
Status RefuseProtected(const Table& table);

// kNotEmpty if it holds a directory or a live item.
Status RequireEmpty(Session& session, engine::Reader& reader, const Table& table);

enum class Needs : std::uint8_t { kAnyDirectory, kEmptyDirectory };

// Runs `body` on an existing directory while no other operation uses any path. It first resolves
// `tables`, since `body` cannot.
Status ChangeAlone(Session& session, PathView path, Needs needs,
                   absl::FunctionRef<Status(CatalogWriter&, const DirectoryEntry&)> body,
                   std::span<Table> tables = {});

// Lets `change` alter the entry of a directory, which it creates if need be, and saves that, while
// no other operation uses any path.
Status Redefine(Session& session, PathView path,
                absl::FunctionRef<Status(CatalogWriter&, DirectoryEntry&)> change);

}  // namespace sheaf::store

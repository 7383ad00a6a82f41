#pragma once

#include <memory>
#include <span>

#include "store/catalog/catalog.h"
#include "store/index/index_def.h"

// How the indexes in a table's entry change. Each function is for a holder of the closed gate and
// of the container's directories, and those that take a `Directory` leave it for the caller to
// save.
namespace sheaf::store {

// Adds the index with a new id. One that is building also gets its task.
Status AddIndex(CatalogWriter& catalog, Directory& table, IndexDef index);
// Takes out the index of this id, and leaves its entries to be deleted.
void RemoveIndex(CatalogWriter& catalog, Directory& table, std::uint64_t id);
// Ends a build, which has failed unless `cause` is empty. One that skips long keys goes on instead.
void EndIndexBuild(CatalogWriter& catalog, Directory& table, std::uint64_t id,
                   std::string_view cause);

// Gives a directory that will replace a table those of its indexes that it has none of the name of.
// They are ready if it `is_empty`.
Status CopyIndexes(CatalogWriter& catalog, const TableDef& table, Directory& replacement,
                   bool is_empty);

// Entries hold what names and directories say of their items. Where one of the next two changes
// that, the index is built again. A unique one would let repeats in meanwhile, so it refuses.

// For a named table, which is resolved, whose schema becomes `schema`. That may be null.
Status FollowSchema(Session& session, CatalogWriter& catalog, const Table& table,
                    std::shared_ptr<const Schema> schema);
// For a directory that moves from one resolved path to another.
Status FollowRename(Session& session, CatalogWriter& catalog, const Table& from, const Table& to);
// The same for one that was dropped at `from`, and none of whose entries can stay in a table.
Status FollowReturn(Session& session, CatalogWriter& catalog, const Table& from, const Table& to);

// Refuses at once a replacement that FollowRename would refuse after all its rows were written.
Status CheckIndexesAllowStaging(const Table& replaced);

}  // namespace sheaf::store

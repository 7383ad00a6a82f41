#pragma once

#include "model/path.h"
#include "store/catalog/access_keys.h"

// Which directories an access key opens. An item belongs to the directory that holds it, so a key
// for the table "c/t" does not reach an item named "t" in "c".
namespace sheaf::store {

// Whether the directory is in the key's containers and, if it has tables, is one of them, is staged
// for one, or lies below such a directory.
bool Reaches(const AccessKey& key, PathView directory);
// Whether the key reaches the directory, or passes through it on the way to one of its tables.
bool Sees(const AccessKey& key, PathView directory);

// The same, as kForbidden. The error does not depend on the path, nor on what is stored.
Status RequireReach(const AccessKey& key, PathView directory);
Status RequireSight(const AccessKey& key, PathView directory);

}  // namespace sheaf::store

#pragma once

#include "client/client.h"
#include "import/layout.h"
#include "import/stored_table.h"

// Finding out what kind of table an import writes to, and making it.
namespace sheaf::importing {

Result<Destination> FindDestination(client::Client& client, PathView table);

// Makes a declared table. Another import may just have made it, with keys and types that fit.
Status CreateTable(client::Client& client, PathView table, const Layout& layout);

}  // namespace sheaf::importing

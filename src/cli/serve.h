#pragma once

#include "cli/command.h"
#include "cli/store_location.h"

namespace sheaf::cli {

// Tests pass an opener that builds a fault in.
Command ServeCommand(EngineOpener open_engine = engine::rocks::OpenRocksEngine);

}  // namespace sheaf::cli

#pragma once

#include "cli/commands/store_location.h"
#include "cli/framework/command.h"

namespace sheaf::cli {

// Tests pass an opener that builds a fault in.
Command ServeCommand(EngineOpener open_engine = engine::rocks::OpenRocksEngine);

}  // namespace sheaf::cli

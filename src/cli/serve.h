#pragma once

#include <functional>

#include "cli/command.h"
#include "engine/rocks/rocks_engine.h"

namespace sheaf::cli {

using EngineOpener = std::function<Result<std::unique_ptr<engine::Engine>>(engine::RocksOptions)>;

// Tests pass an opener that builds a fault in.
Command ServeCommand(EngineOpener open_engine = engine::OpenRocksEngine);

}  // namespace sheaf::cli

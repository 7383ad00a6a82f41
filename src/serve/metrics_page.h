#pragma once

#include <string>

#include "serve/context.h"

namespace sheaf::serve {

// Every metric, in Prometheus' text format. It may wait for the engine.
std::string MetricsPage(const Context& context);

}  // namespace sheaf::serve

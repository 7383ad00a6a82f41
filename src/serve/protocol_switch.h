#pragma once

#include "serve/dispatcher.h"

namespace sheaf::serve {

// Lets two protocols share a port: `other` gets the requests that it `takes`, and `usual` the rest.
RunnerFactory SwitchProtocols(RunnerFactory usual, RunnerFactory other,
                              bool (*takes)(const http::Request&));

}  // namespace sheaf::serve

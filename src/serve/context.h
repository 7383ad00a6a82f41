#pragma once

#include "http/capacity.h"
#include "serve/keyring.h"
#include "serve/monitor.h"
#include "serve/runtime.h"

namespace sheaf::serve {

// What every port of a server shares. All of it outlives the services.
struct Context {
  store::Store& store;
  Keyring& keyring;
  Monitor& monitor;
  http::Capacity& capacity;
  Runtime& runtime;
};

}  // namespace sheaf::serve

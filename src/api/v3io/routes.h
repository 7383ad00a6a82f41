#pragma once

#include <span>
#include <string_view>

#include "api/v3io/call.h"
#include "api/v3io/transfer.h"

namespace sheaf::v3io {

// One kind of request: a function, or a method on a plain URL.
struct Route {
  enum Trait : std::uint8_t {
    kWrites = 1,      // It may change the store, even if it needs no role for that beforehand.
    kScans = 2,       // It may read for long, so it keeps off the threads that others need.
    kWholeStore = 4,  // Its key must reach all containers, and its URL names none.
    kLargeReply = 8,  // It writes, and yet its reply may be large.
    kNamesItem = 16,  // Its URL is an item's, unless it ends with a slash.
    kStream = 32,     // Its errors have the names that streams give them.
    kOfKey = 64,      // It is about its own key or body, and its URL names no container.
  };

  std::string_view name;
  Function run = nullptr;  // Null for a plain one, and for a transfer.
  serve::Role role = serve::Role::kReadOnly;
  unsigned traits = 0;
  TransferMaker transfer = nullptr;

  bool Has(Trait trait) const { return (traits & trait) != 0; }
};

enum class Plain : std::uint8_t {
  kUnknown,
  kGetObject,  // Listings too.
  kHeadObject,
  kPutObject,
  kDeleteObject,
  kBackup,
  kConsole,
  kHealth,
  kMetrics,
};

std::span<const Route> AllRoutes();
const Route& RouteOf(Plain plain);
Result<const Route*> FindRoute(const http::Request& request);

}  // namespace sheaf::v3io

#pragma once

#include <string_view>

#include "store/store.h"

// The lines of the log that say which key did what to a table or to another key.
namespace sheaf::store {

// No member may hold a secret, an item's value, or an expression, which could hold one.
struct AuditEvent {
  std::string_view action;  // docs/operations/security.md lists them.
  std::string_view target;  // A path, or a key's name.
  std::string_view source;  // The path that the target came from.
  std::string_view detail;
};

// Logs the event under the session's caller, if there is one and `outcome` says that the event
// happened or may have. Returns `outcome`.
Status Audited(const Session& session, Status outcome, const AuditEvent& event);

}  // namespace sheaf::store

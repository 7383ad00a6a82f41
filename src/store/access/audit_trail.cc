#include "store/access/audit_trail.h"

#include "base/log.h"
#include "store/access/caller.h"

namespace sheaf::store {

Status Audited(const Session& session, Status outcome, const AuditEvent& event) {
  const Caller* const caller = CallerOf(session);
  if (caller == nullptr || (!outcome && outcome.error().code != Code::kOutcomeUnknown)) {
    return outcome;
  }
  LogInfo("audit", {{"action", event.action},
                    {"target", event.target},
                    {"source", event.source},
                    {"detail", event.detail},
                    {"outcome", outcome ? "done" : "unknown"},
                    {"key_name", caller->key.name},
                    {"api", caller->api},
                    {"function", caller->function}});
  return outcome;
}

}  // namespace sheaf::store

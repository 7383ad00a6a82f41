#include "store/check/audit.h"

namespace sheaf::store {

// One snapshot serves as many suspects as it lasts for.
Status AuditSuspects(Audit& audit) {
  for (std::size_t next = 0; next < audit.suspects.size();) {
    SHEAF_ASSIGN(const auto snapshot, audit.view->FreshSnapshot());
    bool has_read_catalog = false;
    const auto report = [&](const Finding& finding) {
      if (has_read_catalog) audit.report(finding);
    };
    Audit fresh{*snapshot, report};
    SHEAF_TRY(AuditGarbage(fresh));
    SHEAF_TRY(AuditDetached(fresh));
    SHEAF_TRY(AuditCatalog(fresh));
    has_read_catalog = true;
    SHEAF_TRY(audit.suspects[next++](fresh));
    while (next < audit.suspects.size() && audit.suspects[next](fresh)) ++next;
  }
  return {};
}

}  // namespace sheaf::store

#include "store/access/caller.h"

#include <utility>

#include "store/access/reach.h"
#include "store/state.h"

namespace sheaf::store {

CallerScope::CallerScope(Session& session, const Caller& caller)
    : session_(session), caller_(caller) {
  session.state().caller = &caller_;
}

CallerScope::~CallerScope() { session_.state().caller = nullptr; }

const Caller* CallerOf(const Session& session) { return session.state().caller; }

bool Reaches(const Session& session, PathView directory) {
  const Caller* const caller = CallerOf(session);
  return caller == nullptr || Reaches(caller->key, directory);
}

bool Sees(const Session& session, PathView directory) {
  const Caller* const caller = CallerOf(session);
  return caller == nullptr || Sees(caller->key, directory);
}

Status RequireReach(const Session& session, PathView directory) {
  const Caller* const caller = CallerOf(session);
  return caller == nullptr ? Status() : RequireReach(caller->key, directory);
}

bool IsOnlyDirectory(const Session& session, PathView path) {
  const Caller* const caller = CallerOf(session);
  return caller != nullptr && !caller->key.tables.empty() && Sees(caller->key, path) &&
         (path.is_container() || !Reaches(caller->key, path.parent()));
}

AncestorAccess::AncestorAccess(Session& session)
    : session_(session), outer_(std::exchange(session.state().resolves_ancestors, true)) {}

AncestorAccess::~AncestorAccess() { session_.state().resolves_ancestors = outer_; }

Status RequireResolvable(const Session& session, PathView directory) {
  const Caller* const caller = CallerOf(session);
  if (caller == nullptr || caller->key.reaches_all()) return {};
  return session.state().resolves_ancestors ? RequireSight(caller->key, directory)
                                            : RequireReach(caller->key, directory);
}

}  // namespace sheaf::store

#pragma once

#include <string_view>

#include "model/path.h"
#include "store/catalog/access_keys.h"
#include "store/store.h"

// On whose behalf a session works.
//
// Every protocol names its caller to the session. The functions that turn a path into a table, or
// change the catalog at a path, then refuse what the caller's key does not reach. So a function
// that is built on them needs no check of its own. A session without a caller, as a job's, reaches
// all.
namespace sheaf::store {

struct Caller {
  const AccessKey& key;
  std::string_view api;
  std::string_view function;
};

// While it lives, the session works for this caller.
class CallerScope {
 public:
  CallerScope(Session& session, const Caller& caller);
  CallerScope(const CallerScope&) = delete;
  ~CallerScope();

 private:
  Session& session_;
  const Caller caller_;
};

// Null if it has none.
const Caller* CallerOf(const Session& session);

// As in reach.h, for the session's caller.
bool Reaches(const Session& session, PathView directory);
bool Sees(const Session& session, PathView directory);
Status RequireReach(const Session& session, PathView directory);

// Whether the caller knows this path only as a directory: one of its tables, or one above them.
// Clients ask for an item of a name before they try the directory, so a read must say that there
// is none, without looking.
bool IsOnlyDirectory(const Session& session, PathView path);

// While it lives, the session also resolves the directories above its caller's tables. Its holder
// must neither show nor change what else they hold.
class AncestorAccess {
 public:
  explicit AncestorAccess(Session& session);
  AncestorAccess(const AncestorAccess&) = delete;
  ~AncestorAccess();

 private:
  Session& session_;
  const bool outer_;
};

// RequireReach, but for what an AncestorAccess admits.
Status RequireResolvable(const Session& session, PathView directory);

}  // namespace sheaf::store

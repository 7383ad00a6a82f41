#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/limits.h"
#include "engine/mongo/bson.h"

// The document that lists a cluster's servers, and the times by which they judge one another.
// membership.h has the invariants.
namespace sheaf::engine::mongo {

inline constexpr std::chrono::milliseconds kHeartbeatInterval{200};
inline constexpr std::chrono::milliseconds kHeartbeatIntervalWhileClosed{5};
inline constexpr std::chrono::milliseconds kHeartbeatIntervalWhileSettling{25};
inline constexpr std::chrono::milliseconds kHeartbeatTimeout{2000};
// A server admits holders for this long after it sent a heartbeat that was answered. Its horizon
// lies as far ahead.
inline constexpr std::chrono::seconds kInTouch{3};
// The transactions of a server that has been silent for this long are aborted. A closer waits for
// it to go, rather than hold up the others meanwhile.
inline constexpr std::chrono::seconds kLate{1};
inline constexpr std::chrono::seconds kBetweenAborts{2};
// After this long it is evicted, if it is in anyone's way.
inline constexpr std::chrono::seconds kSilent{4};
// Otherwise its entry outlasts a failover, and its uploads with it.
inline constexpr std::chrono::seconds kAbandoned{60};
static_assert(kInTouch < kSilent, "the horizon has usually passed by the time of an eviction");
static_assert(kSilent + kLate < limits::kClusterTimeout, "a closer outwaits a dead server");

// Commands on that document. `change` holds the members of a findAndModify, and `values` the
// variables that a heartbeat's stages read.
Document FindMembers();
Document ChangeMembers(const Document& change);
Document Heartbeat(const Document& values);

// The UUIDs of the MongoDB sessions that an entry lists.
std::vector<std::string> SessionsOf(Field server);

}  // namespace sheaf::engine::mongo

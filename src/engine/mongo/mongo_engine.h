#pragma once

#include <memory>
#include <string>

#include "engine/engine.h"
#include "engine/inspection.h"

namespace sheaf::engine::mongo {

struct MongoOptions {
  // May hold a password, so it is never shown.
  std::string uri;
  // The newest format that the caller reads. A database with a higher mark is refused, untouched.
  int format = 0;
  const Clock* clock = &SystemClock();
};

// Opens the engine on a sharded cluster or a replica set, which any number of processes may share.
// The first to come sets its database up.
Result<std::unique_ptr<Engine>> OpenMongoEngine(const MongoOptions& options);

// Reads a store, which servers may go on using.
Status InspectMongo(const MongoOptions& options, const Inspector& inspector);

// The URI's hosts and database, without its secrets.
Result<std::string> DescribeMongoUri(const std::string& uri);

}  // namespace sheaf::engine::mongo

#include <set>

#include "base/text.h"
#include "engine/mongo/latest_reads.h"
#include "engine/mongo/layout.h"
#include "engine/mongo/mongo_engine.h"
#include "engine/mongo/setup.h"

namespace sheaf::engine::mongo {
namespace {

// A scan finds a row by its id alone, and a lookup only under the right shard key.
bool IsWellFormed(const mongo::Field& row) {
  const std::string_view id = row["_id"].text();
  std::string key;
  mongo::SetKeyOfText(key, id);
  if (GroupOf(key).empty()) return false;
  const mongo::Document identity = mongo::Identity(mongo::TextOf(key), key);
  const mongo::Field expected(identity);
  return id == expected["_id"].text() && row["s"] && row["s"].number() == expected["s"].number() &&
         row["g"].text() == expected["g"].text() &&
         row["v"].value()->value_type == BSON_TYPE_BINARY;
}

}  // namespace

Status InspectMongo(const MongoOptions& options, const Inspector& inspector) {
  SHEAF_ASSIGN(const auto cluster, mongo::Cluster::Open(options.uri));
  SHEAF_TRY(mongo::RequireStore(*cluster, options.format));
  SHEAF_ASSIGN(const bson_value_t time, mongo::TimeProbe(*cluster).Take());
  const mongo::Finder find = mongo::FindAt(*cluster, time, /*is_fixed=*/true);
  std::set<std::string> reported;
  return inspector.on_rows(*mongo::OpenReader([&](mongo::Document command) {
    Result<mongo::Document> reply = find(std::move(command));
    if (!reply) {
      // MongoDB verifies its own checksums, and a failure here says nothing of our rows.
      reply.error().code = Code::kUnavailable;
      return reply;
    }
    for (const mongo::Field& row : mongo::BatchOf(*reply)) {
      if (IsWellFormed(row) || !reported.emplace(row["_id"].text()).second) continue;
      inspector.on_damage("the document " + Quote(row["_id"].text()),
                          "its shard key or its value is not one that Sheaf writes");
    }
    return reply;
  }));
}

}  // namespace sheaf::engine::mongo

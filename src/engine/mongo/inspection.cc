#include <set>

#include "base/text.h"
#include "engine/mongo/latest_reads.h"
#include "engine/mongo/layout.h"
#include "engine/mongo/mongo_engine.h"
#include "engine/mongo/setup.h"
#include "engine/mongo/snapshot.h"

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

// MongoDB verifies its own checksums, and a failure to read says nothing of our rows.
Result<Document> NotAsDamage(Result<Document> reply) {
  if (!reply) reply.error().code = Code::kUnavailable;
  return reply;
}

class InspectedView final : public ViewControl {
 public:
  explicit InspectedView(Cluster& cluster)
      : cluster_(cluster), probe_([&](const Document& find) { return cluster.ReadLatest(find); }) {}

  void AllowMoves() override { may_move_ = true; }
  bool has_moved() const override { return has_moved_; }

  Result<std::unique_ptr<Reader>> FreshSnapshot() override {
    SHEAF_ASSIGN(const Finder find, FindNow());
    return OpenReader([find](Document command) { return NotAsDamage(find(std::move(command))); });
  }

  Result<Document> Find(const Document& command) {
    if (find_) {
      Result<Document> reply = find_(std::move(Document().Merge(command)));
      if (reply || reply.error().code != Code::kStorage || !may_move_) return reply;
      has_moved_ = true;
    }
    SHEAF_ASSIGN(find_, FindNow());
    return find_(std::move(Document().Merge(command)));
  }

 private:
  Result<Finder> FindNow() {
    SHEAF_ASSIGN(const bson_value_t time, probe_.Take());
    return FindAt(cluster_, time, /*is_fixed=*/true);
  }

  Cluster& cluster_;
  TimeProbe probe_;
  Finder find_;
  bool may_move_ = false;
  bool has_moved_ = false;
};

}  // namespace

Status InspectMongo(const MongoOptions& options, const Inspector& inspector) {
  SHEAF_ASSIGN(const auto cluster, Cluster::Open(options.uri));
  SHEAF_TRY(RequireStore(*cluster, options.format));
  InspectedView view(*cluster);
  std::set<std::string> reported;
  const auto find = [&](const Document& command) -> Result<Document> {
    SHEAF_ASSIGN(Document reply, NotAsDamage(view.Find(command)));
    for (const Field& row : BatchOf(reply)) {
      if (IsWellFormed(row) || !reported.emplace(row["_id"].text()).second) continue;
      inspector.on_damage("the document " + Quote(row["_id"].text()),
                          "its shard key or its value is not one that Sheaf writes");
    }
    return reply;
  };
  return inspector.on_rows(*OpenReader(find), &view);
}

}  // namespace sheaf::engine::mongo

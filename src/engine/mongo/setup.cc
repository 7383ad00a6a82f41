#include "engine/mongo/setup.h"

#include <thread>

#include "base/hash.h"
#include "engine/mongo/format_mark.h"
#include "engine/mongo/layout.h"
#include "engine/mongo/server_list.h"

namespace sheaf::engine::mongo {
namespace {

using namespace std::chrono_literals;

// MongoDB 8.0. Before it, a chunk that moved could escape a transaction's conflict checks.
constexpr std::int64_t kOldestWireVersion = 25;
// A server that takes longer than this over one step of the set-up is relieved by another.
constexpr auto kSetupLease = 20s;

Result<Topology> CheckDeployment(Cluster& cluster) {
  const Result<Document> reply =
      cluster.RunOnce(Document().Int("hello", 1), DefaultDeadline(), "admin");
  if (!reply) {
    return Fail(reply.error().code,
                "cannot reach {}; check the URI, that MongoDB runs, and that this machine reaches "
                "the members of a replica set by the names in its configuration. {}",
                cluster.description(), reply.error().detail);
  }
  const Field hello(*reply);
  if (hello["maxWireVersion"].number() < kOldestWireVersion) {
    return Invalid("{} is older than 8.0; upgrade it", cluster.description());
  }
  if (hello["msg"].text() == "isdbgrid") return Topology::kSharded;
  if (hello["setName"]) return Topology::kReplicaSet;
  return Invalid(
      "{} is a standalone server, which has no transactions. Start it with --replSet and "
      "initiate that replica set, or give the address of a mongos",
      cluster.description());
}

Document FindOne(const char* collection, const Document& filter) {
  Document command;
  command.Text("find", collection).Object("filter", filter).Int("limit", 1);
  return std::move(command.Flag("singleBatch", true));
}

// Servers of format 1 read the mark only when they start, and keep their leases in the array
// `servers`. Once all of those have ended, this puts text in its place. That fails every heartbeat
// of such a server from then on, even if it was only frozen, or had just read the mark.
Status ExcludeFirstFormatServers(Cluster& cluster) {
  static const Document replace = Document::FromJson(R"({"update": [{"$set": {
    "servers": {"$cond": [{"$gt": [{"$max": "$servers.until"}, "$$NOW"]},
                          "$servers", "see members"]}}}], "upsert": true})");
  for (const Time deadline = DefaultDeadline(); Now() < deadline;
       std::this_thread::sleep_for(200ms)) {
    SHEAF_ASSIGN(const Document before, cluster.Run(ChangeMembers(replace)));
    SHEAF_ASSIGN(const Document after, cluster.ReadLatest(FindMembers()));
    if (!FirstOf(after)["servers"].Elements().empty()) continue;
    // A transaction that one of them left open would block its groups for a minute.
    for (const Field& server : Field(before)["value"]["servers"].Elements()) {
      std::ignore = cluster.AbortTransactions(SessionsOf(server));
    }
    return {};
  }
  return Fail(Code::kUnavailable,
              "a server of an earlier release is using the store in {}, and the two cannot share "
              "it. Nothing was changed. Stop all of those, and then start this one",
              cluster.description());
}

// Every step can be repeated, so that a server can finish what another began.
class Builder {
 public:
  Builder(Cluster& cluster, FormatMark& mark)
      : cluster_(cluster), mark_(mark), rows_(cluster.database() + '.' + kRows) {}

  // Returns whether the store is ready. If not, another server has the turn.
  Result<bool> Try(Topology topology) {
    SHEAF_ASSIGN(const Document found, mark_.Read());
    const Field state = FirstOf(found);
    if (state["ready"].number() != 0) return true;
    if (!state) SHEAF_TRY(RefuseForeignRows());

    SHEAF_ASSIGN(const bool has_turn, TakeSetupLease());
    if (!has_turn) return false;
    SHEAF_TRY(cluster_.Run(Document().Text("create", kRows).Merge(MajorityWrite())));
    if (topology == Topology::kSharded) SHEAF_TRY(Shard());
    SHEAF_TRY(Update(Document::FromJson(R"({"u": {"$set": {"ready": true}}})")));
    return true;
  }

 private:
  Status RefuseForeignRows() {
    SHEAF_ASSIGN(const Document rows, cluster_.Run(FindOne(kRows, {})));
    // Another server may have made the store, and written to it, since we looked.
    SHEAF_ASSIGN(const Document state, cluster_.Run(FindOne(kControl, id_)));
    if (BatchOf(rows).empty() || !BatchOf(state).empty()) return {};
    return Invalid(
        "{} has a collection '{}' that is not a Sheaf store. Nothing was changed. End the URI "
        "with another database's name",
        cluster_.description(), kRows);
  }

  Status Update(const Document& change) {
    Document updates;
    updates.Object(updates.Next(), Document().Object("q", id_).Flag("upsert", true).Merge(change));
    SHEAF_TRY(cluster_.Run(
        Document().Text("update", kControl).Array("updates", updates).Merge(MajorityWrite())));
    return {};
  }

  // Takes the lease on the set-up, or extends it if this server holds it.
  Result<bool> TakeSetupLease() {
    SHEAF_TRY(Update(Document::FromJson(fmt::format(
        R"({{"u": [{{"$set": {{"version": {{"$ifNull": ["$version", {0}]}}, "turn": {{"$cond": [
          {{"$or": [{{"$eq": ["$turn.by", "{1}"]}}, {{"$lt": ["$turn.until", "$$NOW"]}}]}},
          {{"by": "{1}", "until": {{"$add": ["$$NOW", {2}]}}}}, "$turn"]}}}}}}]}})",
        kFencedFormat, name_, std::chrono::milliseconds(kSetupLease).count()))));
    SHEAF_ASSIGN(const Document found, cluster_.Run(FindOne(kControl, id_)));
    return FirstOf(found)["turn"]["by"].text() == name_;
  }

  Result<Document> Admin(const Document& command) {
    return cluster_.RunOnce(command, Now() + kSetupLease, "admin");
  }

  static Document StartOf(int place) {
    return Document::FromJson(
        fmt::format(R"({{"s": {}, "g": {{"$minKey": 1}}}})",
                    place == 0 ? R"({"$minKey": 1})" : std::to_string(place)));
  }

  // Makes a chunk of each place, and gives each shard a run of them.
  Status Shard() {
    SHEAF_TRY(Admin(Document()
                        .Text("shardCollection", rows_)
                        .Object("key", Document::FromJson(R"({"s": 1, "g": 1})"))));
    SHEAF_TRY(Admin(
        Document().Text("configureCollectionBalancing", rows_).Flag("enableAutoMerger", false)));
    SHEAF_ASSIGN(const Document listed, Admin(Document().Int("listShards", 1)));
    const std::vector<Field> shards = Field(listed)["shards"].Elements();
    const int runs = std::min<int>(kPlaces, shards.size());

    // Moving a chunk is far slower than splitting one, so the runs move whole.
    for (int run = 1; run < runs; ++run) SHEAF_TRY(SplitAt(run * kPlaces / runs));
    for (int run = 0; run < runs; ++run) {
      SHEAF_TRY(TakeSetupLease());
      const Document probe = std::move(Document().Int("s", run * kPlaces / runs).Text("g", ""));
      SHEAF_TRY(Admin(Document()
                          .Text("moveChunk", rows_)
                          .Object("find", probe)
                          .Text("to", shards[run]["_id"].text())
                          .Flag("_waitForDelete", true)));
    }
    for (int place = 1; place < kPlaces; ++place) {
      if (place % 16 == 0) SHEAF_TRY(TakeSetupLease());
      SHEAF_TRY(SplitAt(place));
    }
    return {};
  }

  Status SplitAt(int place) {
    const Result<Document> split =
        Admin(Document().Text("split", rows_).Object("middle", StartOf(place)));
    if (split || split.error().detail.find("boundary key") != std::string::npos) return {};
    return Fail(split.error());
  }

  Cluster& cluster_;
  FormatMark& mark_;
  const std::string rows_;
  const std::string name_ = std::to_string(RandomNumber());
  const Document& id_ = FormatId();
};

}  // namespace

Status RequireStore(Cluster& cluster, int newest_format) {
  SHEAF_TRY(CheckDeployment(cluster));
  SHEAF_ASSIGN(const Document found, FormatMark(cluster, newest_format).Read());
  if (!BatchOf(found).empty()) return {};
  return Invalid("{} is not a Sheaf store. End the URI with the name of the store's database",
                 cluster.description());
}

Result<Topology> SetUp(Cluster& cluster, int newest_format) {
  SHEAF_ASSIGN(const Topology topology, CheckDeployment(cluster));
  FormatMark mark(cluster, newest_format);
  Builder builder(cluster, mark);
  for (bool is_ready = false;; std::this_thread::sleep_for(100ms)) {
    SHEAF_TRY(RetryUntil(Now() + kSetupLease, [&]() -> Status {
      SHEAF_ASSIGN(is_ready, builder.Try(topology));
      return {};
    }));
    if (is_ready) break;
  }
  SHEAF_TRY(ExcludeFirstFormatServers(cluster));
  SHEAF_TRY(mark.Raise(kFencedFormat));
  return topology;
}

}  // namespace sheaf::engine::mongo

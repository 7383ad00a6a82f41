#include "engine/mongo/server_list.h"

#include "engine/mongo/cluster.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::size_t kUuidBytes = 16;

const Document& SharedId() {
  static const Document id = Document::FromJson(R"({"_id": "servers"})");
  return id;
}

// The stages: evict servers that are still silent; join; renew, unless evicted or a later heartbeat
// came first; end a closing whose claim is gone; begin one. The count of beats makes each a write,
// so that no deposed primary can answer it.
const Document& HeartbeatUpdate() {
  static const Document update = Document::FromJson(R"({"update": [
    {"$set": {"members": {"$map": {"input": {"$ifNull": ["$members", []]}, "in": {"$cond": [
      {"$in": [{"id": "$$this.id", "beat": "$$this.beat"}, "$$silent"]},
      {"$mergeObjects": ["$$this", {"evicted": true}]}, "$$this"]}}}}},
    {"$set": {"members": {"$concatArrays": ["$members", {"$cond": [
      {"$and": ["$$joins", {"$lt": [{"$size": "$members"}, "$$slots"]},
                {"$not": {"$in": ["$$mine.id", "$members.id"]}}]},
      [{"id": "$$mine.id", "beat": 0, "joined": "$$mine.beat",
        "slot": {"$min": {"$setDifference": [{"$range": [0, "$$slots"]}, "$members.slot"]}}}],
      []]}]}}},
    {"$set": {"stamp": {"$max": ["$stamp", "$$stamp"]}, "members": {"$map": {"input": "$members",
      "in": {"$cond": [
        {"$and": [{"$eq": ["$$this.id", "$$mine.id"]}, {"$lt": ["$$this.beat", "$$mine.beat"]},
                  {"$not": "$$this.evicted"}]},
        {"$mergeObjects": ["$$this", "$$mine"]},
        "$$this"]}}}}},
    {"$set": {"beats": {"$add": [{"$ifNull": ["$beats", 0]}, 1]},
              "closer": {"$cond": [{"$in": ["$closer", "$members.claim"]}, "$closer", 0]}}},
    {"$replaceWith": {"$mergeObjects": ["$$ROOT", {"$cond": [
      {"$and": [{"$not": "$closer"}, "$$mine.claim", {"$in": ["$$mine.claim", "$members.claim"]},
                "$$none_is_late"]},
      {"closer": "$$mine.claim", "epoch": {"$add": [{"$ifNull": ["$epoch", 0]}, 1]}},
      {}]}]}}],
    "upsert": true, "new": true})");
  return update;
}

}  // namespace

Document FindMembers() {
  return std::move(Document().Text("find", kControl).Object("filter", SharedId()));
}

Document ChangeMembers(const Document& change) {
  Document command;
  command.Text("findAndModify", kControl).Object("query", SharedId());
  return std::move(command.Merge(change).Merge(MajorityWrite()));
}

Document Heartbeat(const Document& values) {
  return ChangeMembers(Document().Object("let", values).Merge(HeartbeatUpdate()));
}

std::vector<std::string> SessionsOf(Field server) {
  const std::string_view ids = server["sessions"].bytes();
  std::vector<std::string> sessions;
  for (std::size_t at = 0; at < ids.size(); at += kUuidBytes) {
    sessions.emplace_back(ids.substr(at, kUuidBytes));
  }
  return sessions;
}

}  // namespace sheaf::engine::mongo

#include "engine/mongo/fence.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::int64_t kFencesPerFind = 1000;
constexpr std::chrono::seconds kDeleteTimeout{2};

// With no shard key it reaches every shard, so it finds fences wherever their chunks have moved.
Result<Document> FindFences(Cluster& cluster, std::string_view prefix, Document filter = {}) {
  const KeyRange ids = KeyRange::Prefixed(prefix);
  filter.Object("_id", Document().Text("$gte", ids.begin).Text("$lt", ids.end));
  Document find;
  find.Text("find", kRows).Object("filter", filter).Object("hint", ById());
  find.Int("limit", kFencesPerFind).Int("batchSize", kFencesPerFind).Flag("singleBatch", true);
  return cluster.ReadLatest(find);
}

// Returns the fences that it found.
Result<std::vector<Fence>> FindAndAbortUsers(Cluster& cluster, std::string_view prefix) {
  SHEAF_ASSIGN(const Document found, FindFences(cluster, prefix));
  std::vector<Fence> fences;
  std::set<std::string> sessions;
  for (const Field& fence : BatchOf(found)) {
    fences.push_back({.id = std::string(fence["_id"].text()),
                      .shard_key = {fence["s"].number(), std::string(fence["g"].text())},
                      .session = std::string(fence["session"].bytes())});
    sessions.insert(fences.back().session);
  }
  std::ignore = cluster.AbortTransactions(std::vector(sessions.begin(), sessions.end()));
  return fences;
}

}  // namespace

std::string FencePrefix(ProcessId owner) { return fmt::format("{}{:016x}", kFenceMark, owner); }

Status CreateFence(Cluster& cluster, ProcessId owner, const Fence& fence) {
  Document content = Identity(fence.id, fence.shard_key);
  content.Int("owner", static_cast<std::int64_t>(owner)).Int("n", 0);
  content.Bytes("session", fence.session, BSON_SUBTYPE_UUID);
  Document insert;
  insert.Text("insert", kRows).Array("documents", Document().Object("0", content));
  SHEAF_TRY(cluster.RunOnce(insert.Merge(MajorityWrite()), Now() + limits::kClusterTimeout / 2));
  return {};
}

Document FenceUpdate(const Fence& fence) {
  // MongoDB skips an update that changes nothing.
  static const Document change = Document::FromJson(R"({"$inc": {"n": 1}})");
  Document update;
  update.Object("q", Identity(fence.id, fence.shard_key)).Object("u", change);
  return std::move(update.Object("hint", ById()));
}

Status DeleteFences(Cluster& cluster, std::span<const Fence> fences) {
  Document deletes;
  for (const Fence& fence : fences) {
    deletes.Object(deletes.Next(),
                   Document().Object("q", Identity(fence.id, fence.shard_key)).Int("limit", 1));
  }
  Document command;
  command.Text("delete", kRows).Array("deletes", deletes).Flag("ordered", false);
  SHEAF_TRY(cluster.RunOnce(command.Merge(MajorityWrite()), Now() + kDeleteTimeout));
  return {};
}

Status RevokeFences(Cluster& cluster, std::string_view prefix) {
  while (true) {
    SHEAF_ASSIGN(const std::vector<Fence> fences, FindAndAbortUsers(cluster, prefix));
    if (fences.empty()) return {};
    SHEAF_TRY(DeleteFences(cluster, fences));
  }
}

Result<std::set<ProcessId>> OtherFenceOwners(Cluster& cluster, std::span<const ProcessId> known) {
  Document ids;
  for (const ProcessId id : known) ids.Int(ids.Next(), static_cast<std::int64_t>(id));
  Document filter;
  filter.Object("owner", Document().Array("$nin", ids));
  SHEAF_ASSIGN(const Document found, FindFences(cluster, {&kFenceMark, 1}, std::move(filter)));
  std::set<ProcessId> owners;
  for (const Field& fence : BatchOf(found)) owners.insert(fence["owner"].number());
  return owners;
}

}  // namespace sheaf::engine::mongo

#include "engine/mongo/shard_map.h"

#include "base/log.h"

namespace sheaf::engine::mongo {
namespace {

// More than fit in a reply.
constexpr std::int64_t kAllChunks = 1'000'000;

// The lowest key that Sheaf can write at or above a chunk's lower bound.
ShardKey StartOfChunk(const Field& bound) {
  if (bound["s"].value()->value_type == BSON_TYPE_MINKEY) return {};
  const bool is_past_place = bound["g"].value()->value_type == BSON_TYPE_MAXKEY;
  return {bound["s"].number() + (is_past_place ? 1 : 0), std::string(bound["g"].text())};
}

}  // namespace

ShardMap::ShardMap(Cluster& cluster, Topology topology)
    : cluster_(cluster), follows_chunks_(topology == Topology::kSharded) {
  for (int place = 0; place < (follows_chunks_ ? kPlaces : 1); ++place) {
    anchors_[{.place = place}] = {.place = place};
  }
  Refresh();
}

ShardKey ShardMap::AnchorOf(const ShardKey& key) const {
  const std::lock_guard lock(mutex_);
  return std::prev(anchors_.upper_bound(key))->second;
}

void ShardMap::Refresh() {
  if (!follows_chunks_) return;
  const Status read = ReadChunks();
  if (read || read.error().code != Code::kStorage) return;
  follows_chunks_ = false;
  LogWarning(
      "cannot read where MongoDB keeps the chunks, which makes writes slower. Give the URI's user "
      "the role `read` on the database `config`, and restart this server",
      {{"cause", read.error().detail}});
}

Status ShardMap::ReadChunks() {
  const auto find = [this](const char* collection, const Document& filter, const char* order,
                           std::int64_t limit) {
    Document command;
    command.Text("find", collection).Object("filter", filter);
    command.Object("sort", Document::FromJson(order)).Int("limit", limit).Int("batchSize", limit);
    static const Document fields =
        Document::FromJson(R"({"uuid": 1, "min": 1, "shard": 1, "lastmod": 1})");
    command.Object("projection", fields).Flag("singleBatch", true);
    return cluster_.RunOnce(command, DefaultDeadline(), "config");
  };
  SHEAF_ASSIGN(
      const Document collections,
      find("collections", Document().Text("_id", cluster_.database() + '.' + kRows), "{}", 1));
  Document of_rows;
  of_rows.Bytes("uuid", FirstOf(collections)["uuid"].bytes(), BSON_SUBTYPE_UUID);
  SHEAF_ASSIGN(const Document newest, find("chunks", of_rows, R"({"lastmod": -1})", 1));
  Document version;
  if (const Field chunk = FirstOf(newest)) bson_append_value(version.get(), "", 0, chunk.value());
  if (bson_equal(version.get(), version_.get())) return {};

  SHEAF_ASSIGN(const Document chunks, find("chunks", of_rows, R"({"min": 1})", kAllChunks));
  // A chunk that holds no key of Sheaf's gives way to the next, which has the same start.
  std::map<ShardKey, std::string_view> shards = {{{}, {}}};
  for (const Field& chunk : BatchOf(chunks))
    shards[StartOfChunk(chunk["min"])] = chunk["shard"].text();
  std::map<std::string_view, ShardKey> lowest;
  std::map<ShardKey, ShardKey> anchors;
  for (const auto& [start, shard] : shards)
    anchors[start] = lowest.try_emplace(shard, start).first->second;
  version_ = std::move(version);
  const std::lock_guard lock(mutex_);
  anchors_ = std::move(anchors);
  return {};
}

}  // namespace sheaf::engine::mongo

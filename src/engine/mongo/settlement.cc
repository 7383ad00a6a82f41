#include "engine/mongo/settlement.h"

#include <algorithm>
#include <bitset>
#include <cstring>

namespace sheaf::engine::mongo {

Settlement::Floor Settlement::Open(Nanos last_stamp) {
  has_announced_ = true;
  return floors_.insert(last_stamp);
}

void Settlement::Close(Floor floor, std::span<const Topic> topics) {
  floors_.erase(floor);
  for (const Topic& topic : topics) {
    ++commits_[topic.id % kCounters];
    topic_watches_.Fire(topic);
  }
}

void Settlement::Publish(Document& mine, Nanos last_stamp, Nanos lease_end) const {
  mine.Int("floor", floors_.empty() ? last_stamp : *floors_.begin());
  if (!has_announced_) return;
  mine.Int("ceiling", std::max(ceiling_, lease_end));
  mine.Bytes("commits", {reinterpret_cast<const char*>(commits_.data()), sizeof commits_});
}

void Settlement::Learn(std::span<const Field> servers, std::int64_t self) {
  if (servers.empty()) return;
  Nanos lowest = INT64_MAX;
  std::bitset<kCounters> changed;
  std::map<std::int64_t, Counters> peers;
  ceiling_ = 0;
  for (const Field& server : servers) {
    lowest = std::min(lowest, server["floor"].number());
    const std::int64_t id = server["id"].number();
    if (id == self) {
      ceiling_ = server["ceiling"].number();
      continue;
    }
    Counters& counts = peers[id];
    if (const std::string_view bytes = server["commits"].bytes(); bytes.size() == sizeof counts) {
      std::memcpy(counts.data(), bytes.data(), sizeof counts);
    }
    const Counters& earlier = commits_of_peers_[id];
    for (std::size_t i = 0; i < kCounters; ++i) changed[i] = changed[i] || counts[i] != earlier[i];
  }
  // A server that has gone may have committed since its last heartbeat.
  if (commits_of_peers_.size() > peers.size()) changed.set();
  commits_of_peers_ = std::move(peers);

  settled_ = std::max(settled_.load(), lowest);
  stamp_watches_.FireUpTo(settled_);
  if (changed.any()) {
    topic_watches_.FireIf([&](std::uint64_t id) { return changed.test(id % kCounters); });
  }
}

}  // namespace sheaf::engine::mongo

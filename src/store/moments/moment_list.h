#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"

// The one row that lists a store's moments; docs/internals/storage-format.md gives the bytes.
namespace sheaf::store {

struct ListedMoment {
  Nanos id = 0;
  engine::ProcessId owner = 0;           // 0 for a job.
  bool has_ended = false;                // It stays listed until its images are gone.
  std::vector<engine::KeyRange> ranges;  // In order, and apart. One that has ended has none.

  bool Covers(std::string_view key) const;
  bool Overlaps(const engine::KeyRange& range) const;
};
// In order of id.
using MomentList = std::vector<ListedMoment>;

std::string MomentListKey();
// kStorage if it is damaged.
Result<MomentList> ReadMomentList(engine::PointReader& reader);
void PutMomentList(engine::Transaction& transaction, const MomentList& moments);

// What a process knows of moments. Safe to use from any thread.
class KnownMoments {
 public:
  // The list as of the gate's `epoch`, or later. It reads that once for each epoch.
  Result<std::shared_ptr<const MomentList>> ListAt(std::uint64_t epoch, engine::Session& session);

  // Those that this process owns, and still uses.
  void AddOwn(Nanos moment);
  void RemoveOwn(Nanos moment);
  bool IsOwn(Nanos moment) const;

 private:
  mutable std::mutex mutex_;
  std::uint64_t epoch_ = 0;
  std::shared_ptr<const MomentList> list_;
  std::set<Nanos> own_;
};

// A session of `engine` whose transactions keep the images that moments need.
std::unique_ptr<engine::Session> KeepingImages(std::unique_ptr<engine::Session> session,
                                               engine::Engine& engine, KnownMoments& known);

}  // namespace sheaf::store

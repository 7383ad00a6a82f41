#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/scan/scan.h"

namespace sheaf::store {

// On a cluster each snapshot, and each scan in it, takes round trips. So a long read, which changes
// nothing, lets its steps share a snapshot for a moment, and says which scans are to come. Each
// step still sees one snapshot that was taken during the read, and in which its paths hold.
// It does nothing on an engine that is not shared. Safe to use from any thread.
class ReadAhead {
 public:
  // The session takes part for as long as this lives.
  class Scope {
   public:
    Scope(Session& session, ReadAhead& read_ahead);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Session& session_;
    ReadAhead* const outer_;
  };

  // The rest is for this layer alone. `epoch` is that of the gate, which the caller holds.
  Result<std::unique_ptr<engine::Reader>> Snapshot(Session& session, std::uint64_t epoch);
  void Expect(std::vector<engine::KeyRange> ranges);

 private:
  std::mutex mutex_;
  std::shared_ptr<engine::Reader> snapshot_;
  std::uint64_t epoch_ = 0;
  std::chrono::steady_clock::time_point taken_;
  std::deque<std::vector<engine::KeyRange>> expected_;  // The latest few, for the next snapshot.
};

// These three say what a session in a Scope is about to read, in that order. They do nothing for
// any other, and leave a failure for the read itself to meet.

// Lists of the subdirectories of these subdirectories, and perhaps all their items.
void ExpectSubdirectories(Session& session, PathView parent,
                          std::span<const std::string_view> names, bool with_items);
void ExpectScans(Session& session, PathView table, std::size_t count,
                 absl::FunctionRef<ScanSpec(std::size_t index)> spec_at);
// One GetItem of each.
void ExpectItems(Session& session, PathView table, std::span<const std::string> names);

// Whether a session in a Scope can tell cheaply that the directory is too small to be worth
// dividing.
bool IsKnownSmall(Session& session, PathView table);

}  // namespace sheaf::store

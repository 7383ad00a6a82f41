#pragma once

#include <string>
#include <utility>

#include "engine/engine.h"

namespace sheaf::engine::rocks {

// RocksDB's recovery stops at the first bad record of its log, and cannot tell a tail that a power
// cut tore from damage to writes that were acknowledged. This file holds a ticket that is known to
// have been durable. It is written after each fsync and never synced itself, so it can only lag.
class SyncMark {
 public:
  // 0 if there is none.
  static Ticket Read(const std::string& folder);
  // Fails if RocksDB has `recovered` less than the mark.
  static Status Check(const std::string& folder, Ticket recovered);

  static Result<SyncMark> Open(const std::string& folder);
  SyncMark(SyncMark&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~SyncMark();

  void Raise(Ticket durable) const;

 private:
  explicit SyncMark(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace sheaf::engine::rocks

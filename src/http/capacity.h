#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/limits.h"
#include "base/result.h"

namespace sheaf::http {

// docs/operations/server.md says what each does.
struct Limits {
  std::size_t connections = limits::kConnections;
  std::size_t descriptors = SIZE_MAX;  // What connections may take, and leave the engine enough.
  std::size_t memory_bytes = limits::kRequestMemoryBytes;
  std::chrono::seconds idle_timeout = limits::kIdleTimeout;
  std::chrono::seconds client_timeout = limits::kClientTimeout;
  std::chrono::seconds request_timeout = limits::kRequestTimeout;
  std::chrono::seconds stop_timeout = limits::kStopTimeout;
};

// How much of the limits all ports use together. Safe to use from any thread.
class Capacity {
 public:
  explicit Capacity(const Limits& limits = {}) : limits_(limits) {}

  const Limits& limits() const { return limits_; }
  std::size_t connections() const { return connections_; }
  std::size_t memory_bytes() const { return memory_bytes_; }

  std::atomic<std::uint64_t> refused_connections = 0;
  std::atomic<std::uint64_t> timed_out_connections = 0;

 private:
  friend class ConnectionSlot;
  friend class MemoryShare;

  const Limits limits_;
  std::atomic<std::size_t> connections_ = 0;
  std::atomic<std::size_t> refusing_ = 0;
  std::atomic<std::size_t> descriptors_ = 0;
  std::atomic<std::size_t> memory_bytes_ = 0;
  std::atomic<std::size_t> unauthenticated_bytes_ = 0;  // A part of the above.
};

// One connection's place within the limit.
class ConnectionSlot {
 public:
  enum class Admission : std::uint8_t {
    kServe,
    kRefuse,  // It may stay for long enough to be told why.
    kDrop,
  };

  ConnectionSlot(Capacity& capacity, std::size_t descriptors);
  ConnectionSlot(const ConnectionSlot&) = delete;
  ~ConnectionSlot();

  Admission admission() const { return admission_; }
  Error Refusal() const;

 private:
  Capacity& capacity_;
  const std::size_t descriptors_;
  Admission admission_ = Admission::kDrop;
};

// The memory that one request holds, until it gives it back. For one thread at a time.
class MemoryShare {
 public:
  explicit MemoryShare(Capacity& capacity) : capacity_(capacity) {}
  MemoryShare(const MemoryShare&) = delete;
  ~MemoryShare() { Release(); }

  // kUnavailable if other requests have taken the room, and kTooLarge if there never is as much.
  Status GrowTo(std::size_t bytes) { return Covers(bytes) ? Status() : Take(bytes); }
  // For bytes that only make a transfer quicker. It succeeds while most of the memory is free.
  bool GrowIfMostlyFree(std::size_t bytes);
  // What `GrowTo` would say now.
  Status HasRoomFor(std::size_t bytes) const;
  // For bytes that can no longer be refused.
  void ForceTo(std::size_t bytes) {
    if (!Covers(bytes)) Hold(bytes);
  }
  void ShrinkTo(std::size_t bytes) {
    if (bytes < held_) Hold(bytes);
  }
  void Release() { ShrinkTo(0); }

  // Unauthenticated requests may use only a part of the memory.
  void SetUnauthenticated(bool is_unauthenticated);

 private:
  bool Covers(std::size_t bytes) const {
    return bytes <= limits::kUncountedBytes || bytes <= held_;
  }
  Status Take(std::size_t bytes);
  void Hold(std::size_t bytes);
  std::size_t UnauthenticatedLimit() const;
  Failure NoRoom(std::size_t bytes) const;
  Failure UnauthenticatedLimitError(std::size_t bytes) const;

  Capacity& capacity_;
  std::size_t held_ = 0;
  bool is_unauthenticated_ = false;
};

}  // namespace sheaf::http

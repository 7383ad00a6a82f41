#include "http/capacity.h"

namespace sheaf::http {
namespace {

constexpr std::size_t kMostRefusing = 256;

bool AddWithin(std::atomic<std::size_t>& count, std::size_t more, std::size_t limit) {
  std::size_t before = count.load();
  do {
    if (before + more > limit) return false;
  } while (!count.compare_exchange_weak(before, before + more));
  return true;
}

}  // namespace

ConnectionSlot::ConnectionSlot(Capacity& capacity, std::size_t descriptors)
    : capacity_(capacity), descriptors_(descriptors) {
  const std::size_t taken = capacity.descriptors_ += descriptors;
  if (taken <= capacity.limits_.descriptors) {
    if (AddWithin(capacity.connections_, 1, capacity.limits_.connections)) {
      admission_ = Admission::kServe;
      return;
    }
    if (AddWithin(capacity.refusing_, 1, kMostRefusing)) admission_ = Admission::kRefuse;
  }
  ++capacity.refused_connections;
}

ConnectionSlot::~ConnectionSlot() {
  capacity_.descriptors_ -= descriptors_;
  if (admission_ == Admission::kServe) --capacity_.connections_;
  if (admission_ == Admission::kRefuse) --capacity_.refusing_;
}

Error ConnectionSlot::Refusal() const {
  return {Code::kUnavailable,
          fmt::format("the server has its limit of {} connections; try again, keep fewer open, or "
                      "raise its --max-connections and its limit on open files",
                      capacity_.limits_.connections)};
}

Status MemoryShare::HasRoomFor(std::size_t bytes) const {
  if (Covers(bytes)) return {};
  const std::size_t more = bytes - held_;
  if (is_unauthenticated_ && capacity_.unauthenticated_bytes_ + more > UnauthenticatedLimit()) {
    return UnauthenticatedLimitError(bytes);
  }
  if (capacity_.memory_bytes_ + more > capacity_.limits_.memory_bytes) return NoRoom(bytes);
  return {};
}

bool MemoryShare::GrowIfMostlyFree(std::size_t bytes) {
  if (Covers(bytes)) return true;
  if (is_unauthenticated_ ||
      !AddWithin(capacity_.memory_bytes_, bytes - held_, capacity_.limits_.memory_bytes / 4)) {
    return false;
  }
  held_ = bytes;
  return true;
}

void MemoryShare::SetUnauthenticated(bool is_unauthenticated) {
  if (std::exchange(is_unauthenticated_, is_unauthenticated))
    capacity_.unauthenticated_bytes_ -= held_;
  if (is_unauthenticated) capacity_.unauthenticated_bytes_ += held_;
}

Status MemoryShare::Take(std::size_t bytes) {
  const std::size_t more = bytes - held_;
  if (is_unauthenticated_ &&
      !AddWithin(capacity_.unauthenticated_bytes_, more, UnauthenticatedLimit())) {
    return UnauthenticatedLimitError(bytes);
  }
  if (!AddWithin(capacity_.memory_bytes_, more, capacity_.limits_.memory_bytes)) {
    if (is_unauthenticated_) capacity_.unauthenticated_bytes_ -= more;
    return NoRoom(bytes);
  }
  held_ = bytes;
  return {};
}

void MemoryShare::Hold(std::size_t bytes) {
  const std::size_t change = bytes - std::exchange(held_, bytes);  // Wraps around to give back.
  capacity_.memory_bytes_ += change;
  if (is_unauthenticated_) capacity_.unauthenticated_bytes_ += change;
}

std::size_t MemoryShare::UnauthenticatedLimit() const { return capacity_.limits_.memory_bytes / 4; }

Failure MemoryShare::UnauthenticatedLimitError(std::size_t bytes) const {
  const bool never_fits = bytes > UnauthenticatedLimit();
  return Fail(never_fits ? Code::kTooLarge : Code::kUnavailable,
              "calls that have shown no key yet share {} bytes, a quarter of the server's "
              "--request-memory, and this one's {} do not fit; {}",
              UnauthenticatedLimit(), bytes,
              never_fits ? "send less in its first message" : "try again");
}

Failure MemoryShare::NoRoom(std::size_t bytes) const {
  const std::size_t limit = capacity_.limits_.memory_bytes;
  if (bytes > limit) {
    return Fail(Code::kTooLarge,
                "the request needs at least {} bytes, and the server's --request-memory is {}; "
                "send or ask for less at a time, or raise that setting",
                bytes, limit);
  }
  return Fail(Code::kUnavailable,
              "other requests have taken the server's --request-memory of {} bytes; try again",
              limit);
}

}  // namespace sheaf::http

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

Seat::Seat(Capacity& capacity, std::size_t descriptors)
    : capacity_(capacity), descriptors_(descriptors) {
  const std::size_t taken = capacity.descriptors_ += descriptors;
  if (taken <= capacity.limits_.descriptors) {
    if (AddWithin(capacity.connections_, 1, capacity.limits_.connections)) {
      verdict_ = Verdict::kServe;
      return;
    }
    if (AddWithin(capacity.refusing_, 1, kMostRefusing)) verdict_ = Verdict::kRefuse;
  }
  ++capacity.refused_connections;
}

Seat::~Seat() {
  capacity_.descriptors_ -= descriptors_;
  if (verdict_ == Verdict::kServe) --capacity_.connections_;
  if (verdict_ == Verdict::kRefuse) --capacity_.refusing_;
}

Error Seat::Refusal() const {
  return {Code::kUnavailable,
          fmt::format("the server has its limit of {} connections; try again, keep fewer open, or "
                      "raise its --max-connections and its limit on open files",
                      capacity_.limits_.connections)};
}

Status MemoryShare::HasRoomFor(std::size_t bytes) const {
  if (Covers(bytes)) return {};
  const std::size_t more = bytes - held_;
  if (is_stranger_ && capacity_.strangers_bytes_ + more > StrangersLimit()) {
    return NoRoomForStrangers(bytes);
  }
  if (capacity_.memory_bytes_ + more > capacity_.limits_.memory_bytes) return NoRoom(bytes);
  return {};
}

bool MemoryShare::GrowIfPlentiful(std::size_t bytes) {
  if (Covers(bytes)) return true;
  if (is_stranger_ ||
      !AddWithin(capacity_.memory_bytes_, bytes - held_, capacity_.limits_.memory_bytes / 4)) {
    return false;
  }
  held_ = bytes;
  return true;
}

void MemoryShare::SetStranger(bool is_stranger) {
  if (std::exchange(is_stranger_, is_stranger)) capacity_.strangers_bytes_ -= held_;
  if (is_stranger) capacity_.strangers_bytes_ += held_;
}

Status MemoryShare::Take(std::size_t bytes) {
  const std::size_t more = bytes - held_;
  if (is_stranger_ && !AddWithin(capacity_.strangers_bytes_, more, StrangersLimit())) {
    return NoRoomForStrangers(bytes);
  }
  if (!AddWithin(capacity_.memory_bytes_, more, capacity_.limits_.memory_bytes)) {
    if (is_stranger_) capacity_.strangers_bytes_ -= more;
    return NoRoom(bytes);
  }
  held_ = bytes;
  return {};
}

void MemoryShare::Hold(std::size_t bytes) {
  const std::size_t change = bytes - std::exchange(held_, bytes);  // Wraps around to give back.
  capacity_.memory_bytes_ += change;
  if (is_stranger_) capacity_.strangers_bytes_ += change;
}

std::size_t MemoryShare::StrangersLimit() const { return capacity_.limits_.memory_bytes / 4; }

Failure MemoryShare::NoRoomForStrangers(std::size_t bytes) const {
  const bool never_fits = bytes > StrangersLimit();
  return Fail(never_fits ? Code::kTooLarge : Code::kUnavailable,
              "calls that have shown no key yet share {} bytes, a quarter of the server's "
              "--request-memory, and this one's {} do not fit; {}",
              StrangersLimit(), bytes, never_fits ? "send less in its first message" : "try again");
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

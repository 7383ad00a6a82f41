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
  if ((capacity.descriptors_ += descriptors) <= capacity.limits_.descriptors) {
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
  if (Covers(bytes) || capacity_.memory_bytes_ + bytes - held_ <= capacity_.limits_.memory_bytes) {
    return {};
  }
  return NoRoom(bytes);
}

Status MemoryShare::Take(std::size_t bytes) {
  if (!AddWithin(capacity_.memory_bytes_, bytes - held_, capacity_.limits_.memory_bytes)) {
    return NoRoom(bytes);
  }
  held_ = bytes;
  return {};
}

Failure MemoryShare::NoRoom(std::size_t bytes) const {
  const std::size_t limit = capacity_.limits_.memory_bytes;
  if (bytes > limit) {
    return Fail(Code::kTooLarge,
                "the request needs more than the server's --request-memory of {} bytes; send or "
                "ask for less at a time, or raise that setting",
                limit);
  }
  return Fail(Code::kUnavailable,
              "other requests have taken the server's --request-memory of {} bytes; try again",
              limit);
}

}  // namespace sheaf::http

#include "expr/core/workspace.h"

#include <algorithm>

namespace sheaf::expr {
namespace {

constexpr std::size_t kLargestPooledBytes = 128 * limits::kKiB;
// An evaluation that held more than this gives the pool's memory back.
constexpr std::size_t kKeptBytes = 1 * limits::kMiB;

std::pmr::unsynchronized_pool_resource& Pool() {
  thread_local std::pmr::unsynchronized_pool_resource pool(
      std::pmr::pool_options{.largest_required_pool_block = kLargestPooledBytes});
  return pool;
}

}  // namespace

char* Workspace::Edit(Operand& operand, std::size_t extra) {
  const bool is_own = operand.buffer.use_count() == 1;
  if (is_own && extra == 0) return operand.buffer->data();

  const std::string_view bytes = operand.value.bytes();
  const std::size_t size = bytes.size() + extra;
  if (size > limits::kItemBytes) {
    Fault("the value would have {} bytes and the limit is {}", size, limits::kItemBytes);
    return nullptr;
  }
  const bool fits = is_own && size <= operand.buffer->capacity();
  if (!fits && live_bytes_ + size > limits::kExpressionLiveBytes) {
    exhausted_ = true;
    Fault("the expression would hold more than {} bytes at once; use fewer large values",
          limits::kExpressionLiveBytes);
    return nullptr;
  }
  if (!Spend(is_own ? extra : size)) return nullptr;

  if (!is_own) {
    auto copy = std::allocate_shared<std::pmr::string>(std::pmr::polymorphic_allocator<>(this));
    copy->reserve(size);
    copy->append(bytes);
    operand.buffer = std::move(copy);
  }
  std::pmr::string& buffer = *operand.buffer;
  buffer.resize(size);
  operand.value = Value::OfBytes(operand.value.type(), buffer);
  return buffer.data();
}

bool Workspace::OutOfWork() {
  exhausted_ = true;
  return Fault("the expression would read or write more than {} bytes; split it into several",
               work_bytes_);
}

void Workspace::TrimPool() const {
  if (peak_bytes_ > kKeptBytes) Pool().release();
}

void* Workspace::do_allocate(std::size_t bytes, std::size_t alignment) {
  live_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  return Pool().allocate(bytes, alignment);
}

void Workspace::do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) {
  live_bytes_ -= bytes;
  Pool().deallocate(memory, bytes, alignment);
}

}  // namespace sheaf::expr

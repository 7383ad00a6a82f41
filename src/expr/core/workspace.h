#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <string>

#include "base/limits.h"
#include "base/result.h"
#include "model/value.h"

namespace sheaf::expr {

// A value during an evaluation. Copies share their bytes until one of them is edited.
struct Operand {
  Value value;
  // Exactly the value's bytes, if the evaluation made them; null if they are the item's or the
  // expression's.
  std::shared_ptr<std::pmr::string> buffer;
  // For a literal with more digits than its double holds, the decimal that has them all.
  const Value* exact = nullptr;

  // What it counts as in a comparison or a sum with `other`.
  const Value& Against(const Value& other) const {
    return exact != nullptr && other.type() == Value::Type::kDecimal ? *exact : value;
  }

  // Returns true, for `return operand.Set(...)` in a function that may fault.
  bool Set(const Value& unowned) {
    value = unowned;
    buffer = nullptr;
    exact = nullptr;
    return true;
  }
};

// The memory, the allowance of work and the fault of one evaluation on one item. Throughout this
// folder, a function that takes a Workspace returns false or null after recording a fault in it.
//
// It must outlive its operands, and a thread has one at a time. The memory comes from a pool that
// the thread keeps, so a repeated evaluation allocates nothing.
class Workspace final : private std::pmr::memory_resource {
 public:
  // Conditions skip formatting fault messages: nobody reads them, and a scan may meet millions.
  enum class Faults { kSilent, kDescribed };

  explicit Workspace(Faults faults, std::size_t work_bytes = limits::kExpressionWorkBytes)
      : faults_(faults), work_bytes_(work_bytes) {}
  Workspace(const Workspace&) = delete;
  ~Workspace() override {
    if (peak_bytes_ != 0) TrimPool();
  }

  // Makes the bytes of an operand that has some its own, adds `extra` zeros, and returns their
  // start.
  char* Edit(Operand& operand, std::size_t extra = 0);

  // Accounts for reading or writing `bytes`.
  bool Spend(std::size_t bytes) {
    spent_bytes_ += bytes;
    return spent_bytes_ <= work_bytes_ || OutOfWork();
  }

  // Whether the evaluation passed its limit on work or on memory.
  bool exhausted() const { return exhausted_; }

  bool describes_faults() const { return faults_ == Faults::kDescribed; }

  template <typename... Args>
  bool Fault(fmt::format_string<const Args&...> format, const Args&... args) {
    if (describes_faults()) fault_ = fmt::vformat(format, fmt::make_format_args(args...));
    return false;
  }

  const std::string& fault() const { return fault_; }

 private:
  bool OutOfWork();
  void TrimPool() const;

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const Faults faults_;
  const std::size_t work_bytes_;
  bool exhausted_ = false;
  std::size_t spent_bytes_ = 0;
  std::size_t live_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::string fault_;
};

}  // namespace sheaf::expr

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "engine/engine.h"

namespace sheaf::engine::rocks {

// A write costs the next scan one run, and each run costs a lookup.
inline constexpr std::size_t kRunBytes = 32 * limits::kKiB;

// All the rows of a range, as one snapshot saw them, side by side in memory.
struct Run {
  KeyRange range;
  Ticket as_of = 0;
  std::string bytes;
  // Where each key and each value starts in `bytes`, and then its end. In a compressed run it is
  // empty, and the rows can be read only from the result of Decompress.
  std::vector<std::uint32_t> starts = {0};

  bool is_compressed() const { return starts.empty(); }

  std::size_t size() const { return starts.size() / 2; }
  std::string_view key(std::size_t row) const { return Part(2 * row); }
  std::string_view value(std::size_t row) const { return Part(2 * row + 1); }
  // The first row at or above `bound`.
  std::size_t LowerBound(std::string_view bound) const;

  void Add(std::string_view key, std::string_view value) {
    starts.push_back(bytes.append(key).size());
    starts.push_back(bytes.append(value).size());
  }

 private:
  std::string_view Part(std::size_t part) const {
    return {bytes.data() + starts[part], starts[part + 1] - starts[part]};
  }
};

// Null unless it saves a quarter of the run's memory.
std::shared_ptr<const Run> Compress(const Run& run);
std::shared_ptr<const Run> Decompress(const Run& compressed);

}  // namespace sheaf::engine::rocks

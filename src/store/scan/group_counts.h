#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace sheaf::store {

// How many items a scan has taken from each key whose rows it has not left yet. A key is given as
// the start that its rows' positions share. In a named table the rows of "a.b" lie among those of
// "a", so several keys may be open, each starting with the one before.
class GroupCounts {
 public:
  // The count of the key that takes `key_bytes` of `position`. It forgets the keys that the scan
  // has left on its way there.
  std::uint64_t& Of(std::string_view position, std::size_t key_bytes);

  void AppendTo(std::string& out) const;
  static GroupCounts Read(ByteReader& reader);

 private:
  struct OpenKey {
    std::size_t bytes = 0;
    std::uint64_t taken = 0;
  };

  std::string longest_;
  std::vector<OpenKey> open_;  // From the shortest.
};

}  // namespace sheaf::store

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/clock.h"

namespace sheaf::store {

// What a writer gives a stream's record. It refers to bytes that someone else keeps alive.
struct RecordContent {
  std::string_view data;
  std::optional<std::string_view> client_info;
  std::optional<std::string_view> partition_key;  // UTF-8.

  std::size_t size() const {
    return data.size() + client_info.value_or("").size() + partition_key.value_or("").size();
  }
};

// A record as a reader gets it.
struct StreamRecord : RecordContent {
  std::uint64_t sequence = 0;
  Nanos arrival = 0;
};

}  // namespace sheaf::store

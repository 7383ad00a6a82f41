#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/engine.h"

// The queue of what has been unlinked and still takes space, oldest first. An entry is added by
// the transaction that unlinks, and removed only when the space is free.
namespace sheaf::store {

struct Garbage {
  enum class Kind : char { kDirectory = 'd', kBody = 'b', kBlocks = 'k', kRecords = 's' };

  Kind kind = Kind::kBody;
  std::uint64_t id = 0;
  // A body's size, a directory's `holds`, or how many blocks of the upload `id`.
  std::uint64_t detail = 0;
  std::uint64_t first_block = 0;
  Nanos since = 0;
  engine::KeyRange rows;  // Records of the stream `id`.
};

// Adds an entry as of a new stamp, or as of its own `since`.
Status AddGarbage(engine::Transaction& transaction, Garbage garbage);
void PutGarbage(engine::Transaction& transaction, const Garbage& garbage);
void RemoveGarbage(engine::Transaction& transaction, const Garbage& garbage);

Garbage DecodeGarbage(std::string_view key, std::string_view row);

// Up to `limit` entries that were added from `first` until before `end`.
Result<std::vector<Garbage>> ReadGarbage(engine::Reader& reader, Nanos first, Nanos end,
                                         std::size_t limit);

}  // namespace sheaf::store

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

// The stored queue of work on indexes. Whoever changes a task holds the directories of its
// container.
namespace sheaf::store {

struct IndexTask {
  enum class Kind : char {
    kBuild = 'b',  // Adds the entries of the items that are older than the index.
    kClear = 'c',  // Deletes the entries of an index that is gone.
  };

  Kind kind = Kind::kBuild;
  std::uint64_t index = 0;
  std::uint64_t only_directory = 0;  // For a partition that has left its table; 0 for all.
  std::uint64_t table = 0;           // For a build.

  // The key at which it goes on: an item's, or an entry's. Empty to start.
  std::string next_key;
  std::uint64_t rows_done = 0;
  std::uint32_t percent_done = 0;
};

engine::KeyRange IndexTaskRows();
// kStorage if it is damaged.
Result<IndexTask> DecodeIndexTask(std::string_view key, std::string_view row);

// The stored task of which `task` has the kind, the index and the directory.
Result<std::optional<IndexTask>> ReadIndexTask(engine::PointReader& reader, const IndexTask& task);
void PutIndexTask(engine::Transaction& transaction, const IndexTask& task);
void RemoveIndexTask(engine::Transaction& transaction, const IndexTask& task);

}  // namespace sheaf::store

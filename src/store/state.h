#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/pause.h"
#include "model/path.h"
#include "store/catalog/child_search.h"
#include "store/catalog/table_cache.h"
#include "store/changes/recorder.h"
#include "store/files/live_uploads.h"
#include "store/index/upkeep.h"
#include "store/items/item_memory.h"
#include "store/items/records.h"
#include "store/jobs/backlog.h"
#include "store/keys/key_attributes.h"
#include "store/moments/moment_list.h"
#include "store/store.h"

// What a store and its sessions keep for this layer's own use.
namespace sheaf::store {

class ReadAhead;
struct Caller;

struct StoreState {
  // A session that lacks a table asks here before it reads the catalog.
  std::mutex tables_mutex;
  TableCache tables{32 * limits::kMiB};

  ChildSearches child_searches;
  LiveUploads uploads;
  KnownMoments moments;
  std::atomic<Nanos> last_backup = 0;  // See backup/last_backup.h.
  Backlog backlog;
  Alarm new_index;
  Alarm new_copy;
  // By the hash of a row group: see RunWithUniqueLocks.
  std::array<std::mutex, 1024> unique_turns;
  // Whose turn it is among a stream's shards, by the low bits of the stream's id.
  std::array<std::atomic<std::uint64_t>, 1024> shard_turns{};
};

// See catalog/pins.h.
struct Pin {
  Path path;
  std::uint64_t id = 0;
};

// Hears of a session's waits for groups, and passes them on.
struct GateYielder final : WaitObserver {
  void BeginWait() override {
    if (hold != nullptr) hold->reset();
    if (next != nullptr) next->BeginWait();
  }
  void EndWait() override {
    if (next != nullptr) next->EndWait();
  }

  WaitObserver* next = nullptr;
  // Is given up before a wait: a closer waits for all holders, and all others wait for the closer.
  engine::Gate::Hold* hold = nullptr;
};

// Each directory's parent and name, by its id, as they once were. A root's parent is 0.
using DirectoryNames = std::unordered_map<std::uint64_t, std::pair<std::uint64_t, std::string>>;

struct SessionState {
  GateYielder waits;
  // Covers the cached tables that the session has used. The engine's session covers the rest.
  engine::Ticket ticket = 0;
  TableCache tables{128 * limits::kKiB};
  std::vector<Pin> pins;
  // See access/caller.h.
  const Caller* caller = nullptr;
  bool resolves_ancestors = false;
  ReadAhead* read_ahead = nullptr;
  ItemMemory memory;
  BacklogNotes notes;
  DirectoryNames directory_names;

  // Reused, so that reading or writing a small item allocates nothing.
  StoredItem item;
  ItemName name;  // That of `item`.
  ItemView completed;
  KeyAttributes reader_keys;
  KeyAttributes writer_keys;
  IndexUpkeep index_upkeep;
  ChangeRecorder changes;
  ItemKey other_key;
  ItemName other_name;
  std::string attributes;
  std::string record;
  std::string chunk;
  std::vector<Attribute> merged;
  std::vector<std::string> groups;
  std::vector<std::string_view> group_views;
};

}  // namespace sheaf::store

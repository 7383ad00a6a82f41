#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "model/path.h"
#include "store/catalog/table_properties.h"
#include "store/changes/feed.h"
#include "store/index/index_def.h"
#include "store/keys/key_codec.h"

namespace sheaf::store {

// What makes a directory a stream: see streams/streams.h.
struct StreamDef {
  std::uint32_t shards = 1;
  std::uint32_t retention_hours = 24;

  bool operator==(const StreamDef&) const = default;
};

// What every reader and writer of a table follows. It lies in the directory's entry and, for a
// named table's keys, in its schema. It changes only while the gate is closed, so no operation sees
// two.
struct TableDef {
  // Null for a named table of which nothing more is known.
  SharedKeyRule keys;
  // The default for its items, in seconds, where 0 is never.
  std::optional<std::int64_t> time_to_live;
  // It is set from the start or never, and then the directory has kHoldsRecords.
  std::optional<StreamDef> stream;
  // A partition has those of its table, and none of its own.
  SharedIndexes indexes;
  // The same holds for its change feed.
  std::optional<FeedDef> feed;
  ClosedFeeds closed_feeds;
  SharedProperties properties;

  std::string_view expiry_attribute() const {
    return properties != nullptr ? std::string_view(properties->expiry_attribute) : "";
  }
  bool is_protected() const { return properties != nullptr && properties->is_protected; }
  const KeyRule& key_rule() const { return keys != nullptr ? *keys : PlainKeyRule(); }
  std::span<const IndexDef> all_indexes() const {
    return indexes != nullptr ? std::span<const IndexDef>(*indexes) : std::span<const IndexDef>();
  }
  // Null if it has none of this id.
  const IndexDef* FindIndex(std::uint64_t id) const;
};

// What a directory may hold, so that background work can pass over the others. Never cleared.
enum Holds : std::uint8_t { kHoldsExpiring = 1, kHoldsFiles = 2, kHoldsRecords = 4 };

// A path, and what it named when it was resolved. The gate keeps that true, except that a missing
// table may come to exist, and that `holds` may gain bits.
struct Table {
  PathView path;
  std::uint64_t container = 0;
  std::uint64_t parent = 0;
  std::uint64_t id = 0;  // 0 if it is missing.
  std::uint8_t holds = 0;
  // With what a partition inherits. A missing table has the one that a write would give it. Only
  // resolve.h completes `keys`; the catalog's own functions give just their stored part.
  TableDef definition;

  bool exists() const { return id != 0; }
  KeyCodec codec() const { return {id, definition.key_rule()}; }

  // As KeyCodec's. It also refuses keys at a level of a partitioned table where no row can lie.
  Status Locate(const ItemRef& item, ItemKey& key, ItemName& name) const;
  // Refuses a directory that has partition columns below it.
  Status RequireInnermost() const;
  // For an item that is missing: refuses to say so of a row that a partition may hold.
  Status CheckMissing(const ItemRef& item, const ItemName& name) const {
    return item.is_row && name.has_keys && definition.key_rule().is_declared() ? RequireInnermost()
                                                                               : Status();
  }
};

}  // namespace sheaf::store

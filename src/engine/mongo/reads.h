#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "engine/engine.h"
#include "engine/mongo/cluster.h"

namespace sheaf::engine::mongo {

// Runs a find in some view of the store: the latest, a snapshot, or a transaction's.
using Finder = std::function<Result<Document>(Document find)>;

// What keys hold, or nullopt for those that are absent.
using KnownRows = std::map<std::string, std::optional<std::string>, std::less<>>;

// The stamp in each group's guard, or nullopt if it has none.
using Guards = std::map<std::string, std::optional<Nanos>, std::less<>>;

// Reads `keys` into `rows`, and the guards of the groups in `guards`, with few round trips. If the
// rows are large it stops early, so only the guards and the first key are sure to be read.
Status Fetch(const Finder& find, std::span<const std::string> keys, KnownRows& rows,
             Guards* guards = nullptr);

Result<bool> FetchOne(const Finder& find, std::string_view key, std::string& value);

// Whether `row` exists; if so, `value` is replaced.
inline bool Assign(const std::optional<std::string>& row, std::string& value) {
  if (row) value = *row;
  return row.has_value();
}

// It reads in batches, each a find of its own, so MongoDB keeps nothing open for it.
std::unique_ptr<Cursor> OpenCursor(Finder find, KeyRange range, Direction direction);
std::unique_ptr<Reader> OpenReader(Finder find);

// Finds at the cluster time `time`, or else at any time from then on.
Finder FindAt(Cluster& cluster, const bson_value_t& time, bool is_fixed);

}  // namespace sheaf::engine::mongo

#pragma once

#include <functional>
#include <map>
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

// MongoDB ends a reply at 16 MiB. One that is not near that was cut only by its limit.
inline bool MayBeCut(const Document& reply) { return reply.bytes() > 8 * limits::kMiB; }

// A find of up to `limit` documents in order of id: whole, or with only these `fields`.
Document FindRows(const Document& filter, std::int64_t limit,
                  Direction direction = Direction::kForward);
Document FindInOrder(const Document& filter, std::int64_t limit, const Document& fields);

// Whether `row` exists; if so, `value` is replaced.
inline bool Assign(const std::optional<std::string>& row, std::string& value) {
  if (row) value = *row;
  return row.has_value();
}

}  // namespace sheaf::engine::mongo

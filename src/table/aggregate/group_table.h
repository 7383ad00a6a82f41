#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "model/schema.h"
#include "table/aggregate/aggregation.h"
#include "table/aggregate/partial.h"
#include "table/columns/cells.h"

namespace sheaf::table {

// How an aggregation reads its columns.
struct AggregateInput {
  // One for each of Aggregation::Columns, in that order.
  std::vector<Field> fields;
  // Whether a value must fit its field, as for a CellReader. Otherwise a number takes its field's
  // type if that changes no digit, and any other value stays as it is.
  bool is_strict = false;
};

// Some of the rows of one group.
struct PartialGroup {
  std::vector<Value> key;  // A null stands for a missing value too. No NaN or zero has a sign.
  std::vector<Partial> partials;
};

// Aggregates rows by group, on one thread. It refers to what it was made from.
//
// A group may be listed more than once: where a sum would overflow, the sum so far moves to an
// entry of its own, and a number of another type, such as 1.0 beside 1, is another key.
class GroupTable {
 public:
  GroupTable(const Aggregation& aggregation, const AggregateInput& input);

  // Returns how many bytes of memory the table grew by.
  Result<std::size_t> Add(const Row& row);
  void AddAll(const GroupTable& other);

  // Without columns to group by there is one at least, even for no rows.
  const std::deque<PartialGroup>& groups() const { return groups_; }

 private:
  struct Column {
    CellReader reader;
    std::optional<SystemAttribute> system;
    std::size_t hint = 0;
    std::optional<Value::Type> ready;  // Values of this type need neither conversion nor check.
    Cell cell;                         // Of the current row. A missing value is a null here.
  };
  struct Term {
    AggregateFunction function;
    const Column* column;  // Null for count(*).
    std::optional<int> scale;
  };
  using Key = std::span<const Value>;
  struct KeyHash {
    std::size_t operator()(Key key) const;
  };
  struct KeyEquality {
    bool operator()(Key a, Key b) const;
  };

  static Status ConvertStrictly(const Row& row, Column& column);
  static void ConvertLeniently(Column& column);
  PartialGroup& GroupOf(Key key);
  PartialGroup& AddEntry(std::vector<Value> key);
  void Accumulate(PartialGroup& group, std::size_t term, const Value& value, std::int64_t count);

  const Aggregation& aggregation_;
  const bool is_strict_;
  std::vector<Column> columns_;
  std::vector<const Column*> key_columns_;
  std::vector<Term> terms_;
  std::vector<Value> row_key_;

  std::deque<PartialGroup> groups_;
  absl::flat_hash_map<Key, PartialGroup*, KeyHash, KeyEquality> by_key_;
  BlobStore key_bytes_;
  std::size_t bytes_ = 0;
};

}  // namespace sheaf::table

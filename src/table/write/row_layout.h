#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "table/write/row_writer.h"

namespace sheaf::table {

// A checked WriteSpec with its column names resolved: says where a row goes.
class RowLayout {
 public:
  // `spec` must outlive the result.
  static Result<RowLayout> Of(const WriteSpec& spec);

  // Appends the name of the row's item. After a failure, `out` may end in part of it.
  Status AppendName(std::string& out, std::span<const Cell> row) const;
  // Appends its partition's PathWithin, which Path::Append is left to check.
  Status AppendPartition(std::string& out, std::span<const Cell> row) const;

  // Replaces `identity` with the row's, as store/items/row_identity.h has it. It is left empty if
  // no other row can have the row's `name` and partition.
  void SetIdentity(std::vector<Attribute>& identity, std::span<const Cell> row,
                   std::string_view name) const;

  // The columns' indexes, in the order in which attributes are stored.
  std::span<const std::size_t> by_name() const { return by_name_; }
  bool is_counter(std::size_t column) const { return counters_[column]; }

 private:
  explicit RowLayout(const WriteSpec& spec) : spec_(&spec) {}

  Status OrderColumns();
  Result<std::size_t> Find(std::string_view role, std::string_view column) const;
  Status FindPartitions();
  Status FindCounters();
  Status RequireKey(std::string_view role, std::size_t column, std::span<const Cell> row) const;
  Status AppendDeclaredName(std::string& out, std::span<const Cell> row) const;
  Status AppendSpelledName(std::string& out, std::span<const Cell> row) const;
  bool SpellsRoughly(const Value& key) const;

  const WriteSpec* spec_;
  std::vector<std::size_t> by_name_;
  std::size_t key_ = 0;
  std::optional<std::size_t> sorting_key_;
  std::vector<std::size_t> partitions_;
  std::vector<bool> counters_;
};

}  // namespace sheaf::table

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "api/v3io/tables/block_layout.h"
#include "api/v3io/tables/block_shapes.h"
#include "base/result.h"
#include "model/value.h"

namespace sheaf::v3io {

// Gathers one column of a block. It refers to `shape`, and is of no more use after a failure.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Shape& shape);

  // These two raise `bytes` by about what the cell takes, beyond kCellBytes.
  //
  // The value has the type of the shape's field. An error's detail describes a value that the
  // shape cannot hold, to go before "in the ... column".
  Status Add(const Value& value, std::size_t& bytes) {
    nulls_.push_back(0);
    if (type_ == FieldType::kLong) {
      numbers_.push_back(value.as_int());
    } else if (type_ == FieldType::kDouble) {
      numbers_.push_back(std::bit_cast<std::int64_t>(value.as_double()));
    } else {
      return AddOther(value, bytes);
    }
    return {};
  }
  void AddNull(std::size_t& bytes);

  // Appends the buffers, and starts afresh.
  void MoveTo(std::string& out, bool is_aligned);

  static constexpr std::size_t kCellBytes = 1 + sizeof(std::int64_t);

 private:
  Status AddOther(const Value& value, std::size_t& bytes);
  Status Encode(const Value& value, std::int64_t& number);
  // Takes a value of any type.
  Status AddPart(const Value& value, std::size_t& bytes);
  Status AddElements(const Value& value, std::size_t& bytes);
  Status AddEntries(const Value& value, std::size_t& bytes);
  Status AddMembers(const Value& value, std::size_t& bytes);
  std::int64_t End() const;

  const Shape* shape_;
  FieldType type_;
  ColumnLayout layout_;
  std::vector<char> nulls_;
  std::vector<std::int64_t> numbers_;  // Each row's value or, with offsets, where it ends.
  std::string bytes_;                  // The values that `numbers_` cannot hold.
  std::vector<ColumnBuilder> parts_;
  std::string converted_;
};

}  // namespace sheaf::v3io

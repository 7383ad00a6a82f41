#include "api/frames/blanked_cells.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "base/text.h"
#include "store/keys/spelling.h"

namespace sheaf::frames {
namespace {

bool IsBlank(const Value& value) {
  switch (value.type()) {
    case Value::Type::kInt: return value.as_int() == 0;
    case Value::Type::kDouble: return value.as_double() == 0;
    case Value::Type::kBool: return !value.as_bool();
    case Value::Type::kTimestamp: return value == Value::Time({});
    case Value::Type::kNull:
    case Value::Type::kDecimal:
    case Value::Type::kList:
    case Value::Type::kMap:
    case Value::Type::kStringSet:
    case Value::Type::kNumberSet:
    case Value::Type::kBinarySet:
    case Value::Type::kFloats: return false;
    case Value::Type::kString:
    case Value::Type::kBlob: break;
  }
  return value.bytes().empty();
}

}  // namespace

void BlankedCellCheck::Add(std::span<const table::Cell> cells) {
  const std::size_t indices = frame_.indices().size();
  if (indices == 0 || !frame_.lists_nulls()) return;
  Row row;
  for (std::size_t i = indices; i < cells.size(); ++i) {
    const std::uint64_t bit = std::uint64_t{1} << (i - indices) % 64;
    if (!cells[i]) {
      row.nulls |= bit;
    } else if (IsBlank(*cells[i])) {
      row.blanks |= bit;
    }
  }
  if (row.nulls == 0 && row.blanks == 0) return;
  for (const table::Cell& cell : cells.first(indices)) {
    index_.clear();
    store::AppendPartitionText(index_, cell);
    row.index_hash = Hash(index_, row.index_hash);
  }
  rows_.push_back(row);
}

Status BlankedCellCheck::Finish() {
  std::ranges::sort(rows_, {}, &Row::index_hash);
  Row earlier;
  for (const Row& row : rows_) {
    if (row.index_hash != earlier.index_hash) earlier = {row.index_hash};
    const std::uint64_t lost = (row.nulls & earlier.blanks) | (row.blanks & earlier.nulls);
    if (lost != 0) {
      return Invalid(
          "the column {} has a null in a row whose index is repeated, and the client blanks that "
          "column in the other rows. Drop the repeats, or write them in separate calls",
          Quote(frame_.columns()[std::countr_zero(lost)].name));
    }
    earlier.nulls |= row.nulls;
    earlier.blanks |= row.blanks;
  }
  return {};
}

}  // namespace sheaf::frames

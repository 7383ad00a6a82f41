#include "api/frames/frame_builder.h"

#include <absl/container/flat_hash_map.h>

#include <limits>

#include "api/frames/wire.h"
#include "base/hash.h"
#include "frames.pb.h"

namespace sheaf::frames {
namespace {

using table::Cell;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t kNotATime = std::numeric_limits<std::int64_t>::min();
// The most that a number takes, or the tags and lengths around a text.
constexpr std::size_t kOverheadBytes = 12;

ColumnType ColumnTypeOf(FieldType type) {
  switch (type) {
    case FieldType::kLong: return ColumnType::kInteger;
    case FieldType::kDate:
    case FieldType::kDecimal:
    case FieldType::kBinary:
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray:
    case FieldType::kJson:
    case FieldType::kString: return ColumnType::kString;
    case FieldType::kBoolean: return ColumnType::kBoolean;
    case FieldType::kTimestamp: return ColumnType::kTime;
    case FieldType::kDouble:
    case FieldType::kNull:  // Clients cannot read a column of ColumnType::kNull.
      break;
  }
  return ColumnType::kFloat;
}

std::int64_t NanosOf(Timestamp time) {
  return static_cast<std::int64_t>(__int128{time.seconds} * kNanosPerSecond + time.nanos);
}

void TurnIntoFloats(pb::Column& column) {
  for (const std::int64_t number : column.ints()) column.add_floats(static_cast<double>(number));
  column.clear_ints();
  column.set_dtype(static_cast<int>(ColumnType::kFloat));
}

}  // namespace

class FrameBuilder::State {
 public:
  State(std::vector<Column> columns, Nulls nulls)
      : columns_(std::move(columns)), for_pandas_(nulls == Nulls::kForPandas) {
    Start();
  }

  bool Add(std::span<const Cell> row) {
    if (for_pandas_ && !NoteIndex(row)) return false;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Cell& cell = row[columns_[i].cell];
      if (cell) {
        AddValue(*cell, *encoded_[i]);
      } else {
        AddPlaceholder(*encoded_[i]);
        if (ListsNulls(columns_[i])) ListNull(columns_[i].name);
      }
    }
    ++rows_;
    bytes_ += (columns_.size() + 1) * kOverheadBytes;
    return true;
  }

  std::string_view Take() {
    if (!frame_.null_values().empty()) PadNulls(rows_);
    frame_.SerializeToString(&message_);
    Start();
    return message_;
  }

  std::size_t rows() const { return rows_; }
  std::size_t bytes() const { return bytes_; }

 private:
  void Start() {
    // A cleared message keeps its strings' memory, each at the largest size that it ever had.
    frame_ = pb::Frame();
    encoded_.clear();
    nulls_by_index_.clear();
    rows_ = bytes_ = 0;
    for (const Column& column : columns_) {
      encoded_.push_back(column.is_index ? frame_.add_indices() : frame_.add_columns());
      encoded_.back()->set_name(column.name);
      encoded_.back()->set_dtype(static_cast<int>(ColumnTypeOf(column.type)));
      bytes_ += column.name.size() + 2 * kOverheadBytes;
    }
  }

  bool ListsNulls(const Column& column) const {
    const ColumnType type = ColumnTypeOf(column.type);
    return !column.is_index &&
           (!for_pandas_ || type == ColumnType::kString || type == ColumnType::kBoolean);
  }

  // False if an earlier row has the same index and other listed nulls.
  bool NoteIndex(std::span<const Cell> row) {
    index_.clear();
    listed_.clear();
    for (const Column& column : columns_) {
      const Cell& cell = row[column.cell];
      if (column.is_index) AppendIndex(cell);
      if (!cell && ListsNulls(column)) AppendVarint(listed_, column.cell);
    }
    if (index_.empty()) return true;
    const std::uint64_t nulls = Hash(listed_);
    return nulls_by_index_.try_emplace(Hash(index_), nulls).first->second == nulls;
  }

  void AppendIndex(const Cell& cell) {
    const Value value = cell.value_or(Value::String({}));
    if (value.type() == Value::Type::kString) {
      AppendSized(index_, value.bytes());
    } else {
      AppendLittle(index_, value.type() == Value::Type::kTimestamp ? NanosOf(value.as_time())
                                                                   : value.as_int());
    }
  }

  void AddValue(const Value& value, pb::Column& column) {
    switch (static_cast<ColumnType>(column.dtype())) {
      case ColumnType::kInteger: return column.add_ints(value.as_int());
      case ColumnType::kString:
        bytes_ += value.bytes().size();
        return column.add_strings(value.bytes().data(), value.bytes().size());
      case ColumnType::kTime: return column.add_times(NanosOf(value.as_time()));
      case ColumnType::kBoolean: return column.add_bools(value.as_bool());
      case ColumnType::kFloat:
      case ColumnType::kNull:
        return column.add_floats(value.type() == Value::Type::kInt
                                     ? static_cast<double>(value.as_int())
                                     : value.as_double());
    }
  }

  void AddPlaceholder(pb::Column& column) const {
    switch (static_cast<ColumnType>(column.dtype())) {
      case ColumnType::kString: return column.add_strings("");
      case ColumnType::kTime: return column.add_times(for_pandas_ ? kNotATime : 0);
      case ColumnType::kBoolean: return column.add_bools(false);
      case ColumnType::kInteger:
        if (!for_pandas_) return column.add_ints(0);
        TurnIntoFloats(column);
        [[fallthrough]];
      case ColumnType::kFloat:
      case ColumnType::kNull: return column.add_floats(kNan);
    }
  }

  void ListNull(const std::string& name) {
    PadNulls(rows_ + 1);
    pb::NullCells::Entry& entry = *frame_.mutable_null_values()->rbegin()->add_entries();
    entry.set_column(name);
    entry.set_is_null(true);
    bytes_ += name.size() + kOverheadBytes;
  }

  void PadNulls(std::size_t rows) {
    while (std::cmp_less(frame_.null_values_size(), rows)) frame_.add_null_values();
  }

  const std::vector<Column> columns_;
  const bool for_pandas_;
  pb::Frame frame_;
  std::vector<pb::Column*> encoded_;  // One for each of `columns_`.
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
  std::string message_;

  absl::flat_hash_map<std::uint64_t, std::uint64_t> nulls_by_index_;  // Hashes of both.
  std::string index_;
  std::string listed_;
};

FrameBuilder::FrameBuilder(std::vector<Column> columns, Nulls nulls)
    : state_(std::make_unique<State>(std::move(columns), nulls)) {}
FrameBuilder::~FrameBuilder() = default;

bool FrameBuilder::Add(std::span<const Cell> row) { return state_->Add(row); }
std::size_t FrameBuilder::rows() const { return state_->rows(); }
std::size_t FrameBuilder::bytes() const { return state_->bytes(); }
std::string_view FrameBuilder::Take() { return state_->Take(); }

}  // namespace sheaf::frames

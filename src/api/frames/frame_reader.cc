#include "api/frames/frame_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "base/limits.h"
#include "base/text.h"

namespace sheaf::frames {
namespace {

using Encoding = WireFields::Encoding;

// Field numbers, as in frames.proto.
enum FrameField : std::uint8_t { kColumns = 1, kIndices = 2, kLabels = 3, kNullValues = 5 };
enum ColumnField : std::uint8_t { kKind = 1, kName = 2, kDtype = 3, kSize = 4 };
enum MapField : std::uint8_t { kEntries = 1, kEntryKey = 1, kEntryValue = 2 };

// A column's values, and a label's, have one field for each type, in the order of ColumnType.
constexpr std::uint64_t ValuesField(ColumnType type) { return kSize + static_cast<int>(type); }

constexpr FieldType kFieldTypes[] = {FieldType::kLong,      FieldType::kDouble,  FieldType::kString,
                                     FieldType::kTimestamp, FieldType::kBoolean, FieldType::kNull};

bool IsColumnType(std::uint64_t number) { return number >= 1 && number <= std::size(kFieldTypes); }

Failure Malformed(std::string_view what) {
  return Invalid("{} is not valid protobuf; send what frames.proto describes", what);
}

Timestamp TimeOf(std::int64_t nanos) {
  const std::int64_t rest = nanos % kNanosPerSecond;
  return {.seconds = nanos / kNanosPerSecond - (rest < 0),
          .nanos = static_cast<std::int32_t>(rest < 0 ? rest + kNanosPerSecond : rest)};
}

// An index has no entries in `null_values`, so pandas' NaN and NaT arrive as they are.
bool StandsForNull(const table::Cell& cell) {
  if (cell && cell->type() == Value::Type::kDouble) return std::isnan(cell->as_double());
  return cell == Value::Time(TimeOf(std::numeric_limits<std::int64_t>::min()));
}

// Calls `visit` with each column that one row's map of nulls names. False if it is malformed.
bool ForEachNull(std::string_view map, absl::FunctionRef<void(std::string_view)> visit) {
  WireFields entries(map);
  while (entries.Find(kEntries)) {
    WireFields entry(entries.bytes());
    while (entry.Find(kEntryKey)) visit(entry.bytes());
    if (!entry.ok()) return false;
  }
  return entries.ok();
}

}  // namespace

Result<std::size_t> FrameReader::Values::Count() const {
  std::size_t count = 0;
  for (WireFields fields = fields_; fields.Find(ValuesField(type_));) {
    const std::string_view bytes = fields.bytes();
    const bool packed = fields.encoding() == Encoding::kBytes;
    if (type_ == ColumnType::kString) {
      if (!packed) return Malformed("a string");
      if (!IsUtf8(bytes)) return Invalid("the string {} is not UTF-8", Quote(bytes));
      ++count;
    } else if (type_ == ColumnType::kFloat) {
      if (packed ? bytes.size() % sizeof(double) != 0 : fields.encoding() != Encoding::kFixed64) {
        return Malformed("a float");
      }
      count += bytes.size() / sizeof(double);
    } else {
      ByteReader numbers(bytes);
      for (; !numbers.rest().empty(); ++count) numbers.Varint();
      if (!numbers.ok() || (!packed && fields.encoding() != Encoding::kVarint)) {
        return Malformed("a number");
      }
    }
  }
  return count;
}

table::Cell FrameReader::Values::Next() {
  if (type_ == ColumnType::kNull || (constant_ && last_)) return last_;
  if (type_ == ColumnType::kString) {
    fields_.Find(ValuesField(type_));
    return last_ = Value::String(fields_.bytes());
  }
  while (packed_.rest().empty() && fields_.Find(ValuesField(type_))) {
    packed_ = ByteReader(fields_.bytes());
  }
  if (type_ == ColumnType::kFloat) return last_ = Value::Double(packed_.Little<double>());
  const auto number = static_cast<std::int64_t>(packed_.Varint());
  if (type_ == ColumnType::kBoolean) return last_ = Value::Bool(number != 0);
  return last_ = type_ == ColumnType::kTime ? Value::Time(TimeOf(number)) : Value::Int(number);
}

Result<FrameReader> FrameReader::Parse(std::string_view message) {
  FrameReader frame;
  frame.message_ = message;
  std::size_t null_maps = 0;
  WireFields fields(message);
  while (fields.Next()) {
    if (fields.number() == kColumns || fields.number() == kIndices) {
      SHEAF_TRY(frame.AddColumn(fields.bytes(), fields.number() == kIndices));
    } else if (fields.number() == kLabels) {
      SHEAF_TRY(frame.AddLabel(fields.bytes()));
    } else if (fields.number() == kNullValues) {
      if (!ForEachNull(fields.bytes(), [](std::string_view) {})) return Malformed("null_values");
      ++null_maps;
    }
    if (frame.values_.size() + frame.labels_.size() > limits::kAttributesPerItem) {
      return Fail(Code::kTooLarge,
                  "the frame has at least {} columns, past the limit of {} columns",
                  frame.values_.size() + frame.labels_.size(), limits::kAttributesPerItem);
    }
  }
  if (!fields.ok()) return Malformed("the frame");
  frame.lists_nulls_ = null_maps > 0;
  if (null_maps > 0) SHEAF_TRY(frame.ExpectRows(null_maps, "null_values"));
  if (frame.rows_ > std::max(message.size(), limits::kFramesConstantRows)) {
    return Fail(Code::kTooLarge, "the frame repeats one row {} times, past the limit of {}",
                frame.rows_, limits::kFramesConstantRows);
  }
  return frame;
}

Status FrameReader::AddColumn(std::string_view message, bool is_index) {
  std::string_view name;
  std::uint64_t kind = 0, dtype = 0, size = 0;
  WireFields fields(message);
  while (fields.Next()) {
    if (fields.number() == kName) name = fields.bytes();
    if (fields.number() == kKind) kind = fields.integer();
    if (fields.number() == kDtype) dtype = fields.integer();
    if (fields.number() == kSize) size = fields.integer();
  }
  if (!fields.ok()) return Malformed("a column");
  const std::string what = (is_index ? "index " : "column ") + Quote(name);
  if (!IsColumnType(dtype)) return Invalid("{} has the unknown dtype {}", what, dtype);
  if (kind > 1) return Invalid("{} has the unknown kind {}", what, kind);
  if (is_index && indices_.size() == 2) {
    return Invalid("a frame takes at most two indices, a sharding key and a sorting key");
  }

  const auto type = static_cast<ColumnType>(dtype);
  const bool constant = kind == 1;
  const Values values(message, type, constant);
  if (type != ColumnType::kNull) {
    const auto count = values.Count();
    if (!count) return Within(what, count.error());
    if (constant && *count != 1) {
      return Invalid("{} is a label, which takes one value, and has {}", what, *count);
    }
    SHEAF_TRY(ExpectRows(constant ? size : *count, what));
  }
  values_.insert(is_index ? values_.begin() + std::ssize(indices_) : values_.end(), values);
  (is_index ? indices_ : columns_).push_back({name, kFieldTypes[dtype - 1]});
  return {};
}

Status FrameReader::AddLabel(std::string_view message) {
  Column& label = labels_.emplace_back();
  WireFields entry(message);
  while (entry.Next()) {
    if (entry.number() == kEntryKey) label.name = entry.bytes();
    if (entry.number() != kEntryValue) continue;
    WireFields value(entry.bytes());
    if (value.Next() && IsColumnType(value.number())) label.type = kFieldTypes[value.number() - 1];
  }
  return entry.ok() ? Status() : Malformed("a label");
}

Status FrameReader::ExpectRows(std::size_t rows, std::string_view what) {
  if (std::exchange(rows_known_, true) && rows != rows_) {
    return Invalid("{} has {} rows and the rest of the frame has {}", what, rows, rows_);
  }
  rows_ = rows;
  return {};
}

Status FrameReader::ForEachRow(
    absl::FunctionRef<Status(std::span<const table::Cell>)> visit) const {
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    positions.emplace(columns_[i].name, indices_.size() + i);
  }
  std::vector<Values> values = values_;
  std::vector<table::Cell> cells(values.size());
  WireFields null_maps(message_);
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = values[i].Next();
    for (std::size_t i = 0; i < indices_.size(); ++i) {
      if (StandsForNull(cells[i])) cells[i].reset();
    }
    if (null_maps.Find(kNullValues)) {
      ForEachNull(null_maps.bytes(), [&](std::string_view name) {
        if (const auto at = positions.find(name); at != positions.end()) cells[at->second].reset();
      });
    }
    SHEAF_TRY(visit(cells));
  }
  return {};
}

}  // namespace sheaf::frames

#include "api/frames/table_read.h"

#include <algorithm>
#include <set>

#include "api/frames/text_cells.h"
#include "api/frames/wire.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/catalog/pins.h"
#include "table/columns/cells.h"
#include "table/columns/conversion.h"
#include "table/columns/row_fitter.h"
#include "table/schema/schema_file.h"

namespace sheaf::frames {
namespace {

using table::Cell;

// The Python client spends milliseconds on each frame, however few its rows. Past this many, a
// frame gains nothing and only delays the first.
constexpr std::size_t kDefaultFrameRows = 16'384;
// A frame ends with the row that takes it past its byte limit. The second limit applies when the
// caller has set the number of rows in a frame.
constexpr std::size_t kDefaultFrameBytes = 8 * limits::kMiB;
constexpr std::size_t kLargestFrameBytes = 64 * limits::kMiB;
static_assert(kLargestFrameBytes + limits::kItemBytes < limits::kFramesMessageBytes);

// Those that `columns` may name, in the order in which a frame holds them.
constexpr std::string_view kSystemColumns[] = {
    "__name",        "__gid",      "__mode",          "__mtime_nsecs", "__mtime_secs",
    "__size",        "__uid",      "__ctime_nsecs",   "__ctime_secs",  "__atime_secs",
    "__atime_nsecs", "__obj_type", "__collection_id",
};

Result<std::vector<Field>> SelectFields(const Schema& schema,
                                        const std::vector<std::string_view>& columns) {
  if (columns.empty()) return schema.fields;
  std::set<std::string_view> wanted(columns.begin(), columns.end());
  std::vector<Field> fields;
  for (const Field& field : schema.fields) {
    if (wanted.erase(field.name) != 0) fields.push_back(field);
  }
  for (const std::string_view name : kSystemColumns) {
    if (wanted.erase(name) == 0) continue;
    fields.push_back({std::string(name), name == "__name" ? FieldType::kString : FieldType::kLong});
  }
  if (!wanted.empty()) return Invalid("column {} doesn't exist", Quote(*wanted.begin()));
  return fields;
}

std::vector<FrameBuilder::Column> ArrangeColumns(const std::vector<Field>& fields,
                                                 const Schema& schema, const ReadOptions& options) {
  std::vector<FrameBuilder::Column> columns;
  columns.reserve(fields.size() + 2);
  for (const Field& field : fields) columns.push_back({field.name, field.type, columns.size()});
  if (options.reset_index) return columns;

  std::size_t left = columns.size();
  for (const std::string& key : {schema.key, schema.sorting_key}) {
    const auto found = std::ranges::find(columns, key, &FrameBuilder::Column::name);
    // A client takes a frame that has only indices for an empty one.
    if (found == columns.end() || left == 1) continue;
    FrameBuilder::Column index = *found;
    index.is_index = true;
    if (options.columns.empty()) {
      columns.erase(found);
      --left;
    } else {
      index.name.insert(0, "_");
    }
    columns.push_back(std::move(index));
  }
  return columns;
}

// The segments to read, in order; segment 0 of 1 is the whole table.
Result<std::set<std::int64_t>> SelectSegments(const ReadOptions& options) {
  const std::int64_t total = options.total_segments;
  if (!options.sharding_keys.empty() && (total != 0 || !options.segments.empty())) {
    return Invalid("segments divide a full scan; leave out either them or sharding_keys");
  }
  if (total < 0 || total > limits::kSegments) {
    return Invalid("total_segments is {}; give 1 to {}", total, limits::kSegments);
  }
  std::set<std::int64_t> segments;
  for (const std::int64_t segment : options.segments) {
    if (segment < 0 || segment >= total) {
      return Invalid("there is no segment {}; they count from 0 to below total_segments, here {}",
                     segment, total);
    }
    segments.insert(segment);
  }
  if (segments.empty()) segments.insert(0);
  return segments;
}

bool FitsInNanos(Timestamp time) {
  const __int128 nanos = __int128{time.seconds} * kNanosPerSecond + time.nanos;
  return nanos > INT64_MIN && nanos <= INT64_MAX;  // The lowest is pandas' NaT.
}

// pandas turns a column of longs into doubles if any row of the whole read lacks a value in it.
class LongsForPandas {
 public:
  Status Note(const Field& field, const Cell& cell) {
    if (!cell) has_null_ = true;
    if (cell && !table::DoubleHoldsExactly(cell->as_int())) inexact_ = cell->as_int();
    if (!has_null_ || !inexact_) return {};
    return Invalid(
        "the column {0} holds both nulls and {1}, which pandas would then round; leave the column "
        "out, or read it with the filter 'exists({2})'",
        Quote(field.name), *inexact_, field.name);
  }

 private:
  bool has_null_ = false;
  std::optional<std::int64_t> inexact_;
};

// Turns items into rows, and sends a frame whenever one is full.
class FrameStream {
 public:
  FrameStream(store::Session& session, const Schema& schema, std::vector<Field> fields,
              const ReadOptions& options, FrameSink send)
      : session_(session),
        fields_(std::move(fields)),
        readers_(fields_.begin(), fields_.end()),
        builder_(ArrangeColumns(fields_, schema, options), options.nulls),
        frame_rows_(options.rows_per_frame > 0 ? options.rows_per_frame : kDefaultFrameRows),
        frame_bytes_(options.rows_per_frame > 0 ? kLargestFrameBytes : kDefaultFrameBytes),
        send_(send),
        row_(fields_.size()),
        texts_(fields_.size()),
        longs_(options.nulls == Nulls::kForPandas ? fields_.size() : 0) {}

  Status Add(const table::Row& row) {
    for (std::size_t i = 0; i < fields_.size(); ++i) SHEAF_TRY(ReadCell(row, i));
    for (std::size_t i = 0; i < longs_.size(); ++i) {
      if (fields_[i].type == FieldType::kLong) SHEAF_TRY(longs_[i].Note(fields_[i], row_[i]));
    }
    while (!builder_.Add(row_)) SHEAF_TRY(Flush());
    ++rows_;
    return builder_.rows() < frame_rows_ && builder_.bytes() < frame_bytes_ ? Status() : Flush();
  }

  Status Flush() {
    if (builder_.rows() == 0) return {};
    const std::string_view frame = builder_.Take();
    session_.AwaitDurable();
    return send_(frame);
  }

  std::int64_t rows() const { return rows_; }

 private:
  Status ReadCell(const table::Row& row, std::size_t column) {
    table::CellReader& reader = readers_[column];
    Cell& cell = row_[column];
    const Field& field = reader.field();
    SHEAF_TRY(reader.Read(row, cell));
    if (cell && field.type == FieldType::kTimestamp && !FitsInNanos(cell->as_time())) {
      return reader.Unreadable(row, "a time outside the years 1677 to 2262");
    }
    if (cell && TravelsAsText(field.type)) {
      texts_[column].clear();
      AppendCellText(texts_[column], *cell, field.type);
      cell = Value::String(texts_[column]);
    }
    return {};
  }

  store::Session& session_;
  const std::vector<Field> fields_;
  std::vector<table::CellReader> readers_;
  FrameBuilder builder_;
  const std::size_t frame_rows_;
  const std::size_t frame_bytes_;
  const FrameSink send_;
  std::vector<Cell> row_;
  std::vector<std::string> texts_;     // Of the cells in `row_` that travel as text.
  std::vector<LongsForPandas> longs_;  // One for each field, or none for other clients.
  std::int64_t rows_ = 0;
};

Failure NoSchema(PathView table) {
  return Fail(Code::kNotFound,
              "Failed to find a schema for the table {}; check its name, or make one from its "
              "items with the execute command 'infer'",
              Quote(table.text()));
}

// The plain text of a key that is given as a frame holds it. It may refer to `blobs`.
Result<std::string_view> PlainKey(std::string_view text, const Field* key, BlobStore& blobs) {
  if (key == nullptr || key->type != FieldType::kBinary) return text;
  const Result<Value> blob = ParseCellText(text, key->type, blobs);
  if (!blob) return table::InColumn(*key, blob.error());
  return blob->bytes();
}

Status SendRows(store::Session& session, PathView table, const ReadOptions& options,
                const std::set<std::int64_t>& segments, const expr::Condition& filter,
                FrameSink send) {
  SHEAF_ASSIGN(const std::optional<Schema> schema, table::GetSchema(session, table));
  if (!schema || schema->fields.empty()) return NoSchema(table);
  SHEAF_ASSIGN(std::vector<Field> fields, SelectFields(*schema, options.columns));
  FrameStream stream(session, *schema, std::move(fields), options, send);

  table::QuerySpec spec{.table = table, .filter = &filter};
  BlobStore blobs;
  std::vector<std::string_view> keys;
  if (!options.sharding_keys.empty()) {
    const Field* const key = schema->Find(schema->key);
    for (const std::string_view text : options.sharding_keys) {
      SHEAF_ASSIGN(keys.emplace_back(), PlainKey(text, key, blobs));
    }
    spec.sharding_keys = keys;
    const Field* const sorting_key = schema->Find(schema->sorting_key);
    SHEAF_ASSIGN(spec.sort_start, PlainKey(options.sort_start, sorting_key, blobs));
    SHEAF_ASSIGN(spec.sort_end, PlainKey(options.sort_end, sorting_key, blobs));
  }
  if (!options.segments.empty()) spec.total_segments = options.total_segments;
  const auto is_full = [&] { return options.limit > 0 && stream.rows() == options.limit; };
  for (const std::int64_t segment : segments) {
    if (is_full()) break;
    spec.segment = segment;
    SHEAF_ASSIGN(const table::Plan plan, table::MakePlan(session, spec));
    // One lane keeps ahead of a client, and gives the rows in the same order each time.
    table::ReadOptions one_lane;
    if (options.limit > 0) one_lane.limit = options.limit - stream.rows();
    SHEAF_TRY(table::Read(session, plan, one_lane, [&](const table::Row& row) -> Result<bool> {
      SHEAF_TRY(stream.Add(row));
      return !is_full();
    }));
  }
  return stream.Flush();
}

}  // namespace

Status ReadTable(store::Session& session, PathView table, const ReadOptions& options,
                 FrameSink send) {
  SHEAF_ASSIGN(const std::set<std::int64_t> segments, SelectSegments(options));
  expr::Condition filter;
  if (Status parsed = filter.Parse(options.filter); !parsed)
    return Within("filter", parsed.error());
  bool has_sent = false;
  const auto note_and_send = [&](std::string_view frame) {
    has_sent = true;
    return send(frame);
  };
  Status read = store::ReadPinned(
      session, table,
      [&] { return SendRows(session, table, options, segments, filter, note_and_send); },
      [&] { return !has_sent; });
  if (!read && read.error().code == Code::kNotFound) return NoSchema(table);
  return read;
}

}  // namespace sheaf::frames

#include "api/frames/table_write.h"

#include <algorithm>
#include <unordered_set>

#include "api/frames/blanked_cells.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/catalog/directories.h"
#include "table/schema/schema_file.h"
#include "table/write/row_template.h"

namespace sheaf::frames {
namespace {

using table::Cell;
using table::FieldType;
using table::Schema;

// Roughly how much memory the rows of one flush take.
constexpr std::size_t kBatchBytes = 4 * limits::kMiB;
constexpr std::size_t kCellBytes = 48;

constexpr std::string_view kUnnamedKey = "idx";

Status CheckColumnName(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    return Invalid(
        "{} is not a valid column name; rename it with letters, digits and '_', and no digit first",
        Quote(name));
  }
  return CheckWritableAttribute(name);
}

table::SaveMode RowModeOf(SaveMode mode) {
  if (mode == SaveMode::kCreateNewItemsOnly) return table::SaveMode::kCreate;
  if (mode == SaveMode::kUpdateItem) return table::SaveMode::kUpdate;
  if (mode == SaveMode::kOverwriteItem) return table::SaveMode::kReplace;
  return table::SaveMode::kMerge;
}

// How a frame's cells become a table's rows: the keys first, and then the other columns.
struct Layout {
  table::WriteSpec spec;
  bool numbered = false;  // There is no index, so the row's number is its key.

  // Where each of the frame's cells goes. A column named like a key goes to that key, and must
  // agree with it.
  std::vector<std::size_t> targets;

  std::size_t keys() const { return spec.sorting_key.empty() ? 1 : 2; }
};

Status AddKeys(const FrameReader& frame, const Schema& stored, Layout& layout) {
  const auto& indices = frame.indices();
  table::WriteSpec& spec = layout.spec;
  layout.numbered = indices.empty();
  if (!indices.empty()) spec.key = indices[0].name;
  if (spec.key.empty()) spec.key = stored.key.empty() ? kUnnamedKey : stored.key;
  spec.columns.push_back({spec.key, layout.numbered ? FieldType::kLong : indices[0].type, false});

  if (indices.size() == 2) {
    spec.sorting_key = indices[1].name.empty() ? stored.sorting_key : indices[1].name;
    if (spec.sorting_key.empty() || spec.sorting_key == spec.key) {
      return Invalid("the second index is the sorting key; give it a name of its own");
    }
    spec.columns.push_back({spec.sorting_key, indices[1].type, false});
  } else if (!stored.sorting_key.empty()) {
    return Invalid("the table has the sorting key {}; make it the frame's second index",
                   Quote(stored.sorting_key));
  }
  for (std::size_t i = 0; i < indices.size(); ++i) layout.targets.push_back(i);
  return {};
}

Result<Layout> LayOut(const FrameReader& frame, const Schema& stored, const WriteOptions& options) {
  if (frame.columns().empty()) return Invalid("a frame needs a column besides its indices");
  Layout layout{.spec = {.buckets = stored.buckets,
                         .partition_by = options.partition_keys,
                         .mode = RowModeOf(options.mode),
                         .condition = options.condition,
                         .expression = options.expression}};
  SHEAF_TRY(AddKeys(frame, stored, layout));

  table::WriteSpec& spec = layout.spec;
  for (const auto& [name, type] : frame.columns()) {
    if (name == spec.key || (layout.keys() == 2 && name == spec.sorting_key)) {
      layout.targets.push_back(name == spec.key ? 0 : 1);
    } else {
      layout.targets.push_back(spec.columns.size());
      spec.columns.push_back({std::string(name), type});
    }
  }
  for (const table::Field& column : spec.columns) SHEAF_TRY(CheckColumnName(column.name));
  for (const auto& label : frame.labels()) SHEAF_TRY(CheckColumnName(label.name));
  for (const std::string& name : options.partition_keys) {
    if (name == spec.key || name == spec.sorting_key) {
      return Invalid("the partition key {} is an index; choose another column", Quote(name));
    }
  }
  return layout;
}

// An overwrite starts from an empty table, where a comparison with a stored value drops the row.
Status RefuseConditionOnStoredItems(const table::WriteSpec& spec) {
  SHEAF_ASSIGN(const auto text, table::RowTemplate::Parse(spec.condition, spec));
  std::vector<Attribute> bindings;
  text.Bind(std::vector<Cell>(spec.columns.size()), bindings);
  expr::Condition condition;
  // A condition that is wrong is reported with the row that it fails on.
  if (!condition.Parse(text.text(), bindings)) return {};
  const auto attributes = condition.Names();
  if (attributes.empty()) return {};
  return Invalid(
      "the condition reads {} of the stored item, and overwriteTable starts from an empty table. "
      "Put the name in braces for the row's own value, or use updateItem or overwriteItem",
      Quote(attributes.front()));
}

Schema SchemaOf(const FrameReader& frame, const table::WriteSpec& spec) {
  Schema schema{.fields = spec.columns, .key = spec.key, .sorting_key = spec.sorting_key};
  std::unordered_set<std::string_view> names;
  for (const table::Field& column : spec.columns) names.insert(column.name);
  for (const auto& [name, type] : frame.labels()) {
    if (names.insert(name).second) schema.fields.push_back({std::string(name), type});
  }
  return schema;
}

// Takes a frame's rows through a RowWriter in batches. Without a session it only checks them.
class RowFeeder {
 public:
  RowFeeder(store::Session* session, PathView table, const Layout& layout, std::int64_t first_row)
      : session_(session), table_(table), layout_(layout), next_row_(first_row) {}

  Status Feed(const FrameReader& frame) {
    row_.resize(layout_.spec.columns.size());
    SHEAF_TRY(NewWriter());
    BlankedCellCheck blanked(frame);
    SHEAF_TRY(frame.ForEachRow([&](std::span<const Cell> cells) -> Status {
      if (session_ == nullptr) blanked.Add(cells);
      if (Status added = Add(cells, frame.indices().size()); !added) {
        return AtRow(next_row_, std::move(added.error()));
      }
      ++next_row_;
      return queued_bytes_ < kBatchBytes ? Status() : Flush();
    }));
    SHEAF_TRY(blanked.Finish());
    return Flush();
  }

 private:
  static Failure AtRow(std::int64_t row, Error error) {
    return Within("row " + std::to_string(row), std::move(error));
  }

  Status NewWriter() {
    SHEAF_ASSIGN(writer_, table::RowWriter::Create(table_, layout_.spec));
    return {};
  }

  Status Add(std::span<const Cell> cells, std::size_t indices) {
    if (layout_.numbered) row_[0] = Value::Int(next_row_);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t target = layout_.targets[i];
      if (i >= indices && target < layout_.keys() && cells[i] != row_[target]) {
        return Invalid("the column {} has a key's name and other values; make it the index",
                       Quote(layout_.spec.columns[target].name));
      }
      row_[target] = cells[i];
      const bool is_text = cells[i] && cells[i]->type() == Value::Type::kString;
      queued_bytes_ += kCellBytes + (is_text ? cells[i]->bytes().size() : 0);
    }
    return writer_->Add(row_);
  }

  Status Flush() {
    queued_bytes_ = 0;
    if (session_ == nullptr) return NewWriter();
    const auto first_row = next_row_ - static_cast<std::int64_t>(writer_->queued());
    const auto flushed = writer_->Flush(*session_);
    if (flushed) return {};
    const Error& error = flushed.error();
    return error.operation ? AtRow(first_row + *error.operation, error) : Fail(error);
  }

  store::Session* const session_;
  const PathView table_;
  const Layout& layout_;
  std::int64_t next_row_;  // Counts from 0 across the frames of the write.
  std::optional<table::RowWriter> writer_;
  std::vector<Cell> row_;
  std::size_t queued_bytes_ = 0;
};

}  // namespace

Result<SaveMode> ParseSaveMode(std::string_view name) {
  if (name.empty() || name == "errorIfTableExists") return SaveMode::kErrorIfTableExists;
  if (name == "overwriteTable") return SaveMode::kOverwriteTable;
  if (name == "createNewItemsOnly") return SaveMode::kCreateNewItemsOnly;
  if (name == "updateItem") return SaveMode::kUpdateItem;
  if (name == "overwriteItem") return SaveMode::kOverwriteItem;
  return Invalid(
      "use createNewItemsOnly, updateItem, overwriteItem, overwriteTable or errorIfTableExists: "
      "no save mode named {}",
      Quote(name));
}

Status TableWrite::Begin() {
  if (options_.mode == SaveMode::kOverwriteTable) {
    SHEAF_ASSIGN(overwrite_, table::Overwrite::Begin(session_, table_));
    table_ = overwrite_->staged();
  } else if (options_.mode == SaveMode::kErrorIfTableExists) {
    const auto directory = store::GetTable(session_, table_);
    if (directory) {
      return Fail(Code::kItemExists, "the table {} already exists; choose another save mode",
                  Quote(table_.text()));
    }
    if (directory.error().code != Code::kNotFound) return Fail(directory.error());
  }
  return pins_.AddIfExists(table_);
}

Status TableWrite::Finish() { return overwrite_ ? overwrite_->Commit() : Status(); }

Status TableWrite::Apply(std::string_view message) {
  SHEAF_ASSIGN(const FrameReader frame, FrameReader::Parse(message));
  SHEAF_TRY(ApplyFrame(frame));
  rows_ += static_cast<std::int64_t>(frame.rows());
  ++frames_;
  return {};
}

Status TableWrite::ApplyFrame(const FrameReader& frame) {
  SHEAF_ASSIGN(const std::optional<Schema> stored, table::GetSchema(session_, table_));
  SHEAF_ASSIGN(const Layout layout, LayOut(frame, stored.value_or(Schema()), options_));
  SHEAF_TRY(RowFeeder(nullptr, table_, layout, rows_).Feed(frame));
  if (overwrite_) SHEAF_TRY(RefuseConditionOnStoredItems(layout.spec));

  if (Trim(options_.expression).empty()) {
    SHEAF_TRY(table::MergeSchema(session_, table_, SchemaOf(frame, layout.spec)));
  }
  // The schema has created the table, if it was missing.
  if (!stored) SHEAF_TRY(pins_.AddIfExists(table_));
  if (!overwrite_) call_.NoteChange();
  return RowFeeder(&session_, table_, layout, rows_).Feed(frame);
}

}  // namespace sheaf::frames

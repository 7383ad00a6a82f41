#include "api/frames/table_write.h"

#include "api/frames/blanked_cells.h"
#include "api/frames/frame_layout.h"
#include "base/limits.h"
#include "base/text.h"
#include "store/catalog/directories.h"
#include "table/columns/row_batches.h"
#include "table/schema/schema_file.h"
#include "table/write/naming.h"
#include "table/write/row_template.h"

namespace sheaf::frames {
namespace {

using table::Cell;

// Roughly how much memory the rows of one flush take.
constexpr std::size_t kBatchBytes = 4 * limits::kMiB;

table::SaveMode RowModeOf(SaveMode mode) {
  if (mode == SaveMode::kCreateNewItemsOnly) return table::SaveMode::kCreate;
  if (mode == SaveMode::kUpdateItem) return table::SaveMode::kUpdate;
  if (mode == SaveMode::kOverwriteItem) return table::SaveMode::kReplace;
  return table::SaveMode::kMerge;
}

Result<table::WriteSpec> SpecOf(const Schema& incoming, const Schema& stored,
                                const WriteOptions& options) {
  for (const std::string& name : options.partition_keys) {
    if (name == incoming.key || name == incoming.sorting_key) {
      return Invalid("the partition key {} is an index; choose another column", Quote(name));
    }
  }
  table::WriteSpec spec{.columns = incoming.fields,
                        .key = incoming.key,
                        .sorting_key = incoming.sorting_key,
                        .buckets = stored.buckets,
                        .partition_by = options.partition_keys,
                        .mode = RowModeOf(options.mode),
                        .condition = options.condition,
                        .expression = options.expression};
  if (Trim(options.expression).empty()) {
    SHEAF_ASSIGN(const Schema merged, Merged(stored, incoming));
    spec.columns = table::ColumnsInTable(incoming.fields, merged);
  }
  return spec;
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

Status RefuseBlankedCells(const FrameReader& frame) {
  if (!frame.lists_nulls()) return {};
  BlankedCellCheck blanked(frame);
  SHEAF_TRY(frame.ForEachRow([&](std::span<const Cell> cells) {
    blanked.Add(cells);
    return Status();
  }));
  return blanked.Finish();
}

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
  const Result<std::vector<std::string>> partition_by = table::PartitionColumns(session_, table_);
  if (!partition_by && partition_by.error().code != Code::kNotFound)
    return Fail(partition_by.error());
  if (partition_by) before_.partition_by = *partition_by;

  if (options_.mode == SaveMode::kOverwriteTable) {
    // An overwrite also replaces a file that is no schema.
    const Result<std::optional<Schema>> replaced = table::GetSchema(session_, table_);
    if (!replaced && replaced.error().code != Code::kInvalidArgument) return Fail(replaced.error());
    if (replaced) before_.replaced = replaced->value_or(Schema());
    return {};
  }
  if (options_.mode == SaveMode::kErrorIfTableExists) {
    const auto directory = store::GetTable(session_, table_);
    if (directory) {
      return Fail(Code::kItemExists, "the table {} already exists; choose another save mode",
                  Quote(table_.text()));
    }
    if (directory.error().code != Code::kNotFound) return Fail(directory.error());
  }
  return pins_.AddIfExists(table_);
}

// It waits for the first frame, whose keys decide whether the table keeps its kind.
Status TableWrite::Stage(const FrameReader* frame) {
  if (options_.mode != SaveMode::kOverwriteTable || overwrite_) return {};
  table::NewRows rows;
  Schema schema;
  if (frame != nullptr) {
    SHEAF_ASSIGN(const FrameLayout layout, FrameLayout::Of(*frame, Schema(), before_));
    rows.schema = &(schema = layout.schema());
  }
  if (!options_.partition_keys.empty()) rows.partition_by = options_.partition_keys;
  SHEAF_ASSIGN(overwrite_, table::Overwrite::Begin(session_, table_, rows));
  table_ = overwrite_->staged();
  return pins_.AddIfExists(table_);
}

Status TableWrite::Finish() {
  SHEAF_TRY(Stage(nullptr));
  return overwrite_ ? overwrite_->Commit() : Status();
}

Status TableWrite::Apply(std::string_view message) {
  SHEAF_ASSIGN(const FrameReader frame, FrameReader::Parse(message));
  SHEAF_TRY(ApplyFrame(frame));
  rows_ += static_cast<std::int64_t>(frame.rows());
  ++frames_;
  return {};
}

Status TableWrite::ApplyFrame(const FrameReader& frame) {
  SHEAF_TRY(Stage(&frame));
  SHEAF_ASSIGN(const std::optional<Schema> stored, table::GetSchema(session_, table_));
  const Schema current = stored.value_or(Schema());
  SHEAF_ASSIGN(const FrameLayout layout, FrameLayout::Of(frame, current, before_));
  SHEAF_ASSIGN(table::WriteSpec spec, SpecOf(layout.schema(), current, options_));
  SHEAF_ASSIGN(const store::Naming naming, table::FollowNaming(session_, table_, spec));
  table::RowBatches rows(table_, spec, layout.Rows(rows_),
                         {kBatchBytes, static_cast<std::size_t>(rows_), frame.rows()});
  Schema incoming = layout.SchemaWithLabels();
  SHEAF_TRY(rows.Check(session_, incoming));
  SHEAF_TRY(RefuseBlankedCells(frame));
  if (overwrite_) SHEAF_TRY(RefuseConditionOnStoredItems(spec));

  SHEAF_TRY(table::StoreNaming(session_, table_, naming));
  if (Trim(options_.expression).empty()) SHEAF_TRY(table::MergeSchema(session_, table_, incoming));
  // The schema has created the table, if it was missing.
  if (!stored) SHEAF_TRY(pins_.AddIfExists(table_));
  if (!overwrite_) call_.NoteChange();
  SHEAF_TRY(rows.Write(session_));
  return {};
}

}  // namespace sheaf::frames

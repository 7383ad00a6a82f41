#include "table/write/row_writer.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "base/text.h"
#include "store/catalog/directories.h"
#include "store/items/items.h"
#include "store/items/row_identity.h"
#include "table/write/row_layout.h"
#include "table/write/row_template.h"

namespace sheaf::table {
namespace {

using Mode = store::Write::Mode;

// Bounds the memory of the writes that are being put together.
constexpr std::size_t kRowsPerBatch = 256;

// Sorted rows lie all over the queue, so their cells are fetched from memory this early.
constexpr std::size_t kRowsAhead = 2;

void Prefetch(std::span<const Cell> row) {
  constexpr std::size_t kCellsPerLine = 64 / sizeof(Cell);
  for (std::size_t i = 0; i < row.size(); i += kCellsPerLine) __builtin_prefetch(&row[i]);
}

Failure InRow(std::size_t row, Error error) {
  error.operation = row;
  return Fail(std::move(error));
}

// What one store::Write refers to. Reused, so that a row allocates nothing.
struct WriteParts {
  std::vector<Attribute> attributes;
  std::string statements;
  std::vector<Attribute> update_bindings;
  expr::Update update;
  std::vector<Attribute> condition_bindings;
  expr::Condition condition;
  std::vector<Attribute> identity;
};

}  // namespace

class RowWriter::State {
 public:
  State(PathView table, WriteSpec spec) : table_(table), spec_(std::move(spec)) {}

  Status Prepare() {
    SHEAF_ASSIGN(layout_, RowLayout::Of(spec_));
    const std::vector<Cell> nulls(spec_.columns.size());
    WriteParts parts;
    if (Status ok = PrepareTemplate(spec_.condition, nulls, condition_, parts.condition); !ok) {
      return Within("condition", std::move(ok.error()));
    }
    if (Status ok = PrepareTemplate(spec_.expression, nulls, expression_, parts.update); !ok) {
      return Within("expression", std::move(ok.error()));
    }
    if (spec_.report_existing && !condition_.blank()) {
      return Invalid("existing items cannot be reported under a condition; leave out one of them");
    }
    if (!spec_.counters.empty() && !expression_.blank()) {
      return Invalid("an expression runs instead of counters; leave out one of them");
    }
    for (std::size_t i = 0; i < spec_.columns.size(); ++i) {
      placeholders_.push_back(fmt::format("c{:05}", i));  // Padded, so that they are sorted.
      const bool in_statements = spec_.mode == SaveMode::kFill || spec_.mode == SaveMode::kUpdate ||
                                 layout_->is_counter(i);
      if (in_statements && spec_.columns[i].name.find('`') != std::string::npos) {
        return Invalid("the name {} holds a backtick, so that column can only be set; rename it",
                       Quote(spec_.columns[i].name));
      }
    }
    return {};
  }

  Status Add(std::span<const Cell> row) {
    names_.resize(name_ends_.empty() ? 0 : name_ends_.back());
    if (row.size() != spec_.columns.size()) {
      return Invalid("the row has {} cells for {} columns", row.size(), spec_.columns.size());
    }
    SHEAF_TRY(layout_->AppendName(names_, row));
    SHEAF_ASSIGN(Directory* const partition, PartitionOf(row));
    const std::string_view name = std::string_view(names_).substr(NameStart(queued()));
    if (spec_.declared == nullptr &&
        partition->path.view().text().size() + 1 + name.size() > limits::kPathBytes) {
      return Invalid("the path of the item {} would pass {} bytes; shorten its partition values",
                     Quote(name), limits::kPathBytes);
    }
    partition->rows.push_back(queued());
    name_ends_.push_back(names_.size());
    cells_.insert(cells_.end(), row.begin(), row.end());
    return {};
  }

  void Reserve(std::size_t rows) { cells_.reserve(rows * spec_.columns.size()); }
  std::size_t queued() const { return name_ends_.size(); }

  Status Check(store::Session& session, SeenRows& seen) {
    for (const Directory& partition : partitions_) {
      SHEAF_TRY(CheckCollisionsIn(session, partition, seen));
    }
    SHEAF_ASSIGN(const store::Table table, store::FindTable(session, table_));
    const auto may_refuse = [this](const store::IndexDef& index) { return MayRefuse(index); };
    if (std::ranges::none_of(table.definition.all_indexes(), may_refuse)) return {};
    return WriteQueued(
        [&](PathView directory) { return seen.rehearsal.WriteBatch(session, directory, writes_); });
  }

  Result<std::span<const RowOutcome>> Flush(store::Session& session) {
    const Status status = WriteQueued([&](PathView directory) {
      return store::WriteBatch(session, directory, writes_, /*is_sorted=*/true);
    });
    partitions_.clear();
    partition_indexes_.clear();
    name_ends_.clear();
    cells_.clear();
    // Either would otherwise tell the client that nothing was applied.
    if (!status && (status.error().code == Code::kUnavailable ||
                    (status.error().code == Code::kTooLarge && !session.CheckCancellation()))) {
      return Fail(Code::kOutcomeUnknown, "some of the rows may have been written; then: {}",
                  status.error().detail);
    }
    SHEAF_TRY(status);
    return std::span<const RowOutcome>(outcomes_);
  }

 private:
  // Applies `writes_`.
  using BatchWriter = absl::FunctionRef<Result<std::vector<Status>>(PathView directory)>;

  struct Directory {
    Path path;
    std::vector<std::size_t> rows;
  };

  template <typename Expression>
  Status PrepareTemplate(std::string_view text, std::span<const Cell> row, RowTemplate& prepared,
                         Expression& expression) const {
    SHEAF_ASSIGN(prepared, RowTemplate::Parse(text, spec_));
    std::vector<Attribute> bindings;
    prepared.Bind(row, bindings);
    return expression.Parse(prepared.text(), bindings);
  }

  Result<Directory*> PartitionOf(std::span<const Cell> row) {
    partition_text_.clear();
    SHEAF_TRY(layout_->AppendPartition(partition_text_, row));
    if (!partitions_.empty() && partition_text_ == last_partition_->first) {
      return &partitions_[last_partition_->second];
    }
    auto found = partition_indexes_.find(partition_text_);
    if (found == partition_indexes_.end()) {
      Path path = table_;
      if (Status valid = path.Append(partition_text_); !valid) {
        return Within("the row's values cannot name a partition", std::move(valid.error()));
      }
      found = partition_indexes_.emplace(partition_text_, partitions_.size()).first;
      partitions_.push_back({std::move(path)});
    }
    last_partition_ = &*found;
    return &partitions_[found->second];
  }

  std::size_t NameStart(std::size_t row) const { return row == 0 ? 0 : name_ends_[row - 1]; }
  std::string_view NameOfRow(std::size_t row) const {
    return std::string_view(names_).substr(NameStart(row), name_ends_[row] - NameStart(row));
  }

  std::span<const Cell> CellsOfRow(std::size_t row) const {
    return std::span(cells_).subspan(row * spec_.columns.size(), spec_.columns.size());
  }

  Status CheckCollisionsIn(store::Session& session, const Directory& partition, SeenRows& seen) {
    std::vector<std::size_t> rows;
    std::vector<store::ItemRef> items;
    std::vector<Attribute> identity;
    for (const std::size_t row : partition.rows) {
      layout_->SetIdentity(identity, CellsOfRow(row), NameOfRow(row));
      if (identity.empty()) continue;
      const std::string text = store::DescribeIdentity(identity);
      const auto [earlier, is_new] = seen.identities.try_emplace(
          fmt::format("{}/{}", partition.path.view().text(), NameOfRow(row)), text);
      if (earlier->second != text) {
        return InRow(row, store::RowsCollide(text, earlier->second, NameOfRow(row)).value());
      }
      if (is_new) rows.push_back(row), items.emplace_back(NameOfRow(row));
    }
    if (rows.empty()) return {};
    auto row = rows.begin();
    return store::GetBatch(session, partition.path, items,
                           [&](const Result<const ItemView*>& item) -> Status {
                             const std::size_t at = *row++;
                             if (!item || *item == nullptr) return {};
                             layout_->SetIdentity(identity, CellsOfRow(at), NameOfRow(at));
                             Status same = store::CheckSameRow(identity, **item);
                             return same ? same : InRow(at, std::move(same.error()));
                           });
  }

  bool MayRefuse(const store::IndexDef& index) const {
    if (!index.is_kept()) return false;
    if (index.is_unique || !expression_.blank()) return true;
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < spec_.columns.size(); ++i) {
      if (index.OrdersBy(spec_.columns[i].name)) columns.push_back(i);
    }
    for (std::size_t row = 0; row < queued(); ++row) {
      std::size_t bytes = 0;
      for (const std::size_t column : columns) {
        if (const Cell& cell = CellsOfRow(row)[column]; cell && cell->has_bytes())
          bytes += cell->bytes().size();
      }
      if (bytes > limits::kSortingKeyBytes) return true;
    }
    return false;
  }

  Status WriteQueued(BatchWriter write_batch) {
    outcomes_.assign(queued(), RowOutcome::kWritten);
    const store::KeyCodec codec(0, spec_.declared ? *spec_.declared : store::PlainKeyRule());
    for (Directory& partition : partitions_) {
      SortByKey(codec, partition.rows, [this](std::size_t row) { return NameOfRow(row); });
      for (std::span<const std::size_t> rows = partition.rows; !rows.empty();) {
        const std::size_t count = std::min(rows.size(), kRowsPerBatch);
        SHEAF_TRY(WriteRows(write_batch, partition.path, rows.first(count)));
        rows = rows.subspan(count);
      }
    }
    return {};
  }

  // Trying to create each item first tells which ones exist, and spares new ones the statements
  // of kFill. All later rows of an item that exists wait for the second round, so order is kept.
  Status WriteRows(BatchWriter write_batch, PathView directory, std::span<const std::size_t> rows) {
    const bool create_first =
        condition_.blank() && (spec_.report_existing || spec_.mode == SaveMode::kFill);
    SHEAF_TRY(Send(write_batch, directory, rows, create_first ? SaveMode::kCreate : spec_.mode));
    if (!create_first || spec_.mode == SaveMode::kCreate) return {};
    existing_.clear();
    std::ranges::copy_if(rows, std::back_inserter(existing_),
                         [&](std::size_t row) { return outcomes_[row] == RowOutcome::kExisted; });
    return existing_.empty() ? Status() : Send(write_batch, directory, existing_, spec_.mode);
  }

  Status Send(BatchWriter write_batch, PathView directory, std::span<const std::size_t> rows,
              SaveMode mode) {
    if (parts_.size() < rows.size()) parts_.resize(rows.size());
    writes_.clear();
    for (const std::size_t row : rows) {
      if (const std::size_t ahead = writes_.size() + kRowsAhead; ahead < rows.size()) {
        Prefetch(CellsOfRow(rows[ahead]));
      }
      WriteParts& parts = parts_[writes_.size()];
      Result<store::Write> write = Compose(CellsOfRow(row), mode, parts);
      if (!write) return InRow(row, std::move(write.error()));
      layout_->SetIdentity(parts.identity, CellsOfRow(row), NameOfRow(row));
      write->is_row = true;
      write->identity = parts.identity;
      writes_.push_back({NameOfRow(row), *write});
    }
    SHEAF_ASSIGN(std::vector<Status> results, write_batch(directory));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (results[i]) continue;
      Error& error = results[i].error();
      if (error.code != Code::kItemExists && error.code != Code::kConditionFailed) {
        error.operation = rows[i];
        return Within(fmt::format("item {}", Quote(writes_[i].item.name)), std::move(error));
      }
      outcomes_[rows[i]] =
          error.code == Code::kItemExists ? RowOutcome::kExisted : RowOutcome::kSkipped;
    }
    return {};
  }

  Result<store::Write> Compose(std::span<const Cell> row, SaveMode mode, WriteParts& parts) const {
    store::Write write{.mode = mode == SaveMode::kCreate    ? Mode::kCreate
                               : mode == SaveMode::kReplace ? Mode::kReplace
                                                            : Mode::kMerge};
    std::string_view statements = expression_.text();
    if (expression_.blank()) {
      ComposeFromCells(row, mode, parts);
      write.attributes = parts.attributes;
      statements = parts.statements;
    } else {
      expression_.Bind(row, parts.update_bindings);
    }
    if (!statements.empty()) {
      SHEAF_TRY(parts.update.Parse(statements, parts.update_bindings));
      write.kind = store::Write::Kind::kUpdate;
      write.update = &parts.update;
    }
    if (!condition_.blank()) {
      condition_.Bind(row, parts.condition_bindings);
      SHEAF_TRY(parts.condition.Parse(condition_.text(), parts.condition_bindings));
      write.condition = &parts.condition;
    }
    return write;
  }

  // A cell is a plain attribute, unless what it does depends on the stored item.
  void ComposeFromCells(std::span<const Cell> row, SaveMode mode, WriteParts& parts) const {
    parts.attributes.clear();
    parts.statements.clear();
    parts.update_bindings.clear();
    const auto to = std::back_inserter(parts.statements);
    for (const std::size_t column : layout_->by_name()) {
      const std::string& name = spec_.columns[column].name;
      const bool counts = mode != SaveMode::kCreate && layout_->is_counter(column);
      if (!row[column]) {
        if (mode == SaveMode::kUpdate && !counts) fmt::format_to(to, "REMOVE `{}`;", name);
      } else if (counts || mode == SaveMode::kFill) {
        const std::string& placeholder = placeholders_[parts.update_bindings.size()];
        parts.update_bindings.push_back({placeholder, *row[column]});
        if (counts) {
          fmt::format_to(to, "`{0}`=if_not_exists(`{0}`,0)+ :{1};", name, placeholder);
        } else {
          fmt::format_to(to, "`{0}`=if_not_exists(`{0}`, :{1});", name, placeholder);
        }
      } else {
        Attribute& attribute = parts.attributes.emplace_back();
        attribute.name = name;
        attribute.value = *row[column];
      }
    }
  }

  const Path table_;
  const WriteSpec spec_;
  std::optional<RowLayout> layout_;
  RowTemplate condition_;
  RowTemplate expression_;
  std::vector<std::string> placeholders_;

  // The queue.
  std::vector<Cell> cells_;
  std::string names_;
  std::vector<std::size_t> name_ends_;
  std::vector<Directory> partitions_;
  std::unordered_map<std::string, std::size_t> partition_indexes_;
  const std::pair<const std::string, std::size_t>* last_partition_ = nullptr;

  std::string partition_text_;
  std::vector<WriteParts> parts_;
  std::vector<store::NamedWrite> writes_;
  std::vector<std::size_t> existing_;
  std::vector<RowOutcome> outcomes_;
};

Result<RowWriter> RowWriter::Create(PathView table, WriteSpec spec) {
  auto state = std::make_unique<State>(table, std::move(spec));
  SHEAF_TRY(state->Prepare());
  return RowWriter(std::move(state));
}

RowWriter::RowWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
RowWriter::RowWriter(RowWriter&&) noexcept = default;
RowWriter& RowWriter::operator=(RowWriter&&) noexcept = default;
RowWriter::~RowWriter() = default;

Status RowWriter::Add(std::span<const Cell> row) {
  Status added = state_->Add(row);
  if (!added) added.error().operation = queued();
  return added;
}

void RowWriter::Reserve(std::size_t rows) { state_->Reserve(rows); }

std::size_t RowWriter::queued() const { return state_->queued(); }

Status RowWriter::Check(store::Session& session, SeenRows& seen) {
  return state_->Check(session, seen);
}

Result<std::span<const RowOutcome>> RowWriter::Flush(store::Session& session) {
  return state_->Flush(session);
}

}  // namespace sheaf::table

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "expr/expression.h"
#include "model/path.h"
#include "model/schema.h"
#include "store/items/rehearsal.h"
#include "store/keys/key_rule.h"
#include "store/store.h"

namespace sheaf::table {

// Nullopt is a null, which is never stored.
using Cell = std::optional<Value>;

// What a row does to an item that exists already.
enum class SaveMode : std::uint8_t {
  kCreate,   // Nothing.
  kFill,     // Gives it the attributes that it lacks.
  kMerge,    // Sets the row's attributes; a null leaves the stored one.
  kUpdate,   // Sets the row's attributes; a null removes the stored one.
  kReplace,  // Replaces all its attributes.
};

struct WriteSpec {
  // A row has one cell for each. Only names and types matter.
  std::vector<Field> columns;

  // These name columns. Take `buckets` from the table's schema.
  std::string key;
  std::string sorting_key;  // Empty for none.
  std::uint32_t buckets = 0;
  std::vector<std::string> partition_by;  // Outermost first.

  store::Spelling spelling = store::Spelling::kFrames;
  store::SharedKeyRule declared;  // Null for a named table.
  SaveMode mode = SaveMode::kReplace;

  // Templates, blank for none, in which {column} or ${column} is the row's value, bound and never
  // pasted. A null fails any comparison, unless `nulls_are_zeros` makes it its type's zero.
  std::string condition;   // False skips the row.
  std::string expression;  // Runs instead of storing the row's cells.
  bool nulls_are_zeros = true;
  expr::Bindings values;  // For their `:name` placeholders. They must outlast the writer.

  // Numeric columns that are added to the stored values, which start from 0.
  std::vector<std::string> counters;

  // Reports kExisted in every mode, at the price of a second write for such rows. It does not go
  // with a condition.
  bool report_existing = false;
};

enum class RowOutcome : std::uint8_t {
  kWritten,
  kExisted,  // It met an item, and did what the mode says. Sure only with kCreate or
             // report_existing.
  kSkipped,  // The condition was false.
};

// What the checks of one request's rows remember.
struct SeenRows {
  // Those of the rows whose names could be another row's, by their paths.
  std::unordered_map<std::string, std::string> identities;
  store::Rehearsal rehearsal;
};

// Turns rows into items. It leaves the schema alone: see MergeSchema. For one thread at a time.
// An error that a row caused has the row's index since the last Flush as its `operation`.
class RowWriter {
 public:
  // Checks the spec and its templates.
  static Result<RowWriter> Create(PathView table, WriteSpec spec);

  RowWriter(RowWriter&&) noexcept;
  RowWriter& operator=(RowWriter&&) noexcept;
  ~RowWriter();

  // Checks and queues a row, and writes nothing. The bytes of its strings must last until Flush.
  // A row that is refused is not queued.
  Status Add(std::span<const Cell> row);
  std::size_t queued() const;
  // Makes room to queue this many rows.
  void Reserve(std::size_t rows);

  // Refuses a queued row that a named table spells as it does a different one, which is stored or
  // is among `seen`, and one that an index refuses. Flush does so too, but only when it comes to
  // them.
  Status Check(store::Session& session, SeenRows& seen);

  // Writes the queued rows, each atomically and those of one item in order, and empties the queue.
  // The outcomes, one a row, last until the next call. After a failure, some rows may be written.
  Result<std::span<const RowOutcome>> Flush(store::Session& session);

 private:
  class State;
  explicit RowWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace sheaf::table

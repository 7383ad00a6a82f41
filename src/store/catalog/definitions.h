#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/path.h"
#include "store/catalog/alteration.h"
#include "store/keys/key_rule.h"
#include "store/store.h"

// Storing how a table names its items and partitions. Each function creates a missing table.
namespace sheaf::store {

// `keys` come from DeclaredKeyRule. kNotEmpty if the directory holds anything, or is declared.
Status DeclareTable(Session& session, PathView path, const KeyRule& keys,
                    const TableAlteration& settings = {});

// What a named table is to store of its definition. A part that is kUnset stays as it is.
struct Naming {
  Partitioning partitioning = Partitioning::kUnset;
  std::vector<std::string> partition_by;
  Spelling spelling = Spelling::kUnset;
};

// Refuses a name that is given twice, or that no partition's name can hold.
Status CheckPartitionColumns(std::span<const std::string> names);

enum class IfDefined : bool { kKeep, kReplace };

// Does nothing to a declared table. It refuses to partition a directory that holds rows.
Status DefineNaming(Session& session, PathView path, const Naming& naming, IfDefined if_defined);

// The error for a write that would give a table other partition columns than it has.
Failure OtherPartitioning(PathView table, std::span<const std::string> stored,
                          std::span<const std::string> given);

// Returns `keys`, which are a named table's, with those parts of `naming`.
SharedKeyRule WithNaming(KeyRule keys, const Naming& naming, IfDefined if_defined);

}  // namespace sheaf::store

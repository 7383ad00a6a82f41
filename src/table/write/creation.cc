#include "table/write/creation.h"

#include <algorithm>

#include "base/text.h"
#include "store/catalog/definitions.h"
#include "store/catalog/directories.h"
#include "store/catalog/renaming.h"
#include "table/schema/schema_file.h"
#include "table/write/naming.h"

namespace sheaf::table {
namespace {

Result<std::vector<std::string>> StagedPartitionColumns(store::Session& session,
                                                        const store::Table& table,
                                                        const NewRows& rows) {
  if (rows.partition_by) return *rows.partition_by;
  std::vector<std::string> columns;
  if (table.exists()) {
    SHEAF_ASSIGN(columns, PartitionColumns(session, table.path));
  }
  const auto is_given = [&](const std::string& name) { return rows.schema->Find(name) != nullptr; };
  if (rows.schema != nullptr && !std::ranges::all_of(columns, is_given)) columns.clear();
  return columns;
}

Result<store::SharedKeyRule> StagedDeclaredKeys(const store::KeyRule& old, const Schema& schema,
                                                const std::vector<std::string>& partition_by) {
  std::vector<store::KeyColumn> columns;
  for (const std::string& name : partition_by) {
    const Field* const field = schema.Find(name);
    if (field == nullptr) {
      return Invalid("the partition column {} is not among the fields; add it to the Schema",
                     Quote(name));
    }
    columns.push_back({name, field->type});
  }
  SHEAF_ASSIGN(store::KeyRule keys, DeclaredKeyRule(old.key, old.sorting_key, std::move(columns)));
  return std::make_shared<const store::KeyRule>(std::move(keys));
}

// The key and partition columns, as the table's schema has them: it may call a string a date.
Result<Schema> DeclaredColumns(store::Session& session, PathView table,
                               const store::KeyRule& keys) {
  Schema columns = *keys.schema;
  const Result<std::optional<Schema>> stored = GetSchema(session, table);
  if (!stored && stored.error().code != Code::kInvalidArgument) return Fail(stored.error());
  for (Field& field : columns.fields) {
    if (const Field* const kept = stored && *stored ? (*stored)->Find(field.name) : nullptr)
      field = *kept;
  }
  return columns;
}

}  // namespace

Status CreateTable(store::Session& session, PathView table, const store::KeyColumn& key,
                   const store::KeyColumn& sorting_key,
                   const std::vector<store::KeyColumn>& partition_by,
                   const std::optional<Schema>& columns, const store::TableAlteration& settings) {
  SHEAF_ASSIGN(const store::KeyRule keys, DeclaredKeyRule(key, sorting_key, partition_by));
  Schema schema = *keys.schema;
  for (Field& field : schema.fields) {
    const auto given = std::ranges::find(partition_by, field.name, &store::KeyColumn::name);
    field.type = (given != partition_by.end() ? *given
                  : field.name == key.name    ? key
                                              : sorting_key)
                     .type;
  }
  if (columns) {
    SHEAF_TRY(keys.CheckDeclaredIn(*columns));
    SHEAF_ASSIGN(schema, Merged(*columns, schema));
  }
  SHEAF_TRY(table.CheckChild(kSchemaFile));
  SHEAF_TRY(DeclareTable(session, table, keys, settings));
  return AddSchema(session, table, schema);
}

Result<Path> StageTable(store::Session& session, PathView path, const NewRows& rows) {
  SHEAF_TRY(session.RequireBlocking());
  if (rows.partition_by) SHEAF_TRY(store::CheckPartitionColumns(*rows.partition_by));
  SHEAF_ASSIGN(const store::Table table, store::FindTable(session, path));
  const store::KeyRule& old = table.definition.key_rule();
  const bool has_same_keys =
      rows.schema != nullptr
          ? old.key.exists() && old.HasKeysOf(*rows.schema) && rows.schema->buckets == old.buckets
          : old.is_declared();
  if (!has_same_keys) {
    return store::StageTable(session, path, nullptr,
                             /*keeps_indexes=*/rows.schema == nullptr || !old.key.exists());
  }

  SHEAF_ASSIGN(const auto partition_by, StagedPartitionColumns(session, table, rows));
  if (!old.is_declared()) {
    store::Naming naming{.partition_by = partition_by};
    if (!partition_by.empty()) naming.partitioning = store::Partitioning::kSet;
    if (old.spelling != store::Spelling::kMixed) naming.spelling = old.spelling;
    const bool is_plain = partition_by.empty() && naming.spelling == store::Spelling::kUnset;
    return store::StageTable(session, path,
                             is_plain ? nullptr : WithNaming({}, naming, store::IfDefined::kKeep));
  }
  SHEAF_ASSIGN(
      const store::SharedKeyRule keys,
      StagedDeclaredKeys(old, rows.schema != nullptr ? *rows.schema : *old.schema, partition_by));
  SHEAF_ASSIGN(const Schema schema,
               rows.schema != nullptr ? *rows.schema : DeclaredColumns(session, path, *keys));
  SHEAF_ASSIGN(Path staged, store::StageTable(session, path, keys));
  SHEAF_TRY(AddSchema(session, staged, schema));
  return staged;
}

}  // namespace sheaf::table

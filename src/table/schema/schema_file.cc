#include "table/schema/schema_file.h"

#include "base/text.h"
#include "store/catalog/directories.h"
#include "store/files/files.h"

namespace sheaf::table {
namespace {

struct StoredSchema {
  std::optional<Schema> schema;
  Nanos mtime = 0;
};

Result<Path> FileOf(PathView table) {
  Path file(table);
  SHEAF_TRY(file.AppendName(kSchemaFile));
  return file;
}

Result<Schema> ParseFile(std::string& text) {
  JsonParser parser;
  SHEAF_ASSIGN(const Json json, parser.Parse(text));
  return ParseSchema(json);
}

Result<StoredSchema> LoadFile(store::Session& session, PathView file) {
  Result<store::Download> download = store::Download::Open(session, file);
  if (!download) {
    if (download.error().code == Code::kNotFound) return StoredSchema();
    return Fail(download.error());
  }
  Result<Schema> schema = Invalid("it has over {} bytes", limits::kSchemaBytes);
  if (download->size() <= limits::kSchemaBytes) {
    std::string text;
    SHEAF_TRY(download->Read(0, download->size(), text));
    schema = ParseFile(text);
  }
  if (!schema) {
    return Invalid("{} is not a schema ({}); infer a new one, or replace the file",
                   Quote(file.text()), schema.error().detail);
  }
  return StoredSchema{*std::move(schema), download->mtime()};
}

// A declared table has its keys and partition columns, whatever has become of the file.
Result<StoredSchema> Load(store::Session& session, PathView file) {
  SHEAF_ASSIGN(StoredSchema stored, LoadFile(session, file));
  SHEAF_ASSIGN(const store::Table table, store::FindTable(session, file.parent()));
  const store::KeyRule& rule = table.definition.key_rule();
  if (!rule.is_declared() || !table.exists()) return stored;
  if (!stored.schema) stored.schema = *rule.schema;
  for (const Field& field : rule.schema->fields) {
    if (stored.schema->Find(field.name) == nullptr) stored.schema->fields.push_back(field);
  }
  return stored;
}

Status Save(store::Session& session, PathView file, const Schema& schema,
            std::optional<Nanos> if_mtime) {
  std::string text;
  AppendSchemaFile(text, schema);
  if (text.size() > limits::kSchemaBytes) {
    return Fail(Code::kTooLarge, "the schema would have {} bytes and the limit is {}", text.size(),
                limits::kSchemaBytes);
  }
  SHEAF_TRY(store::Upload(session.store()).Commit(session, file, text, {.if_mtime = if_mtime}));
  return {};
}

}  // namespace

Result<std::optional<Schema>> GetSchema(store::Session& session, PathView table) {
  SHEAF_ASSIGN(const Path file, FileOf(table));
  SHEAF_ASSIGN(StoredSchema stored, Load(session, file));
  return std::move(stored.schema);
}

Result<Schema> MergeSchema(store::Session& session, PathView table, const Schema& incoming) {
  SHEAF_ASSIGN(const Path file, FileOf(table));
  // A round is lost only to a writer that succeeded.
  for (;;) {
    SHEAF_ASSIGN(const StoredSchema stored, Load(session, file));
    SHEAF_ASSIGN(Schema merged,
                 Merged(stored.schema.value_or(Schema{.unknown_members = incoming.unknown_members}),
                        incoming));
    if (merged == stored.schema) return merged;
    const Status saved = Save(session, file, merged, stored.mtime);
    if (saved) return merged;
    if (saved.error().code != Code::kConditionFailed) return Fail(saved.error());
  }
}

Status AddSchema(store::Session& session, PathView table, const Schema& schema) {
  SHEAF_ASSIGN(const Path file, FileOf(table));
  const Status saved = Save(session, file, schema, /*if_mtime=*/0);
  return !saved && saved.error().code == Code::kConditionFailed ? Status() : saved;
}

Status ReplaceSchema(store::Session& session, PathView table, const Schema& schema) {
  SHEAF_ASSIGN(const Path file, FileOf(table));
  return Save(session, file, schema, std::nullopt);
}

}  // namespace sheaf::table

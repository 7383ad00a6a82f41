#include "store/catalog/stored_schema.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "store/files/bodies.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

// What to make of JSON that is no schema. Other text is always none, as a half-written file is.
enum class IfMalformed : bool { kNone, kRefuse };

// `reader` is needed only for a body that is not inline.
Result<std::shared_ptr<const Schema>> SchemaInBody(engine::Reader* reader, const Body& body,
                                                   IfMalformed if_malformed = IfMalformed::kNone) {
  if (body.size == 0 || body.size > limits::kSchemaBytes) return nullptr;
  std::string text(body.inline_bytes);
  if (body.id != 0) SHEAF_TRY(ReadBody(*reader, body.id, 0, body.size, text));
  JsonParser parser;
  const Result<Json> json = parser.Parse(text);
  if (!json) return nullptr;
  Result<Schema> schema = ParseSchema(*json);
  if (!schema && if_malformed == IfMalformed::kRefuse)
    return Within("the schema", std::move(schema.error()));
  return schema ? std::make_shared<const Schema>(*std::move(schema)) : nullptr;
}

// Its body is empty if there is no file, and refers to `row`.
Result<ItemHeader> ReadSchemaHeader(engine::PointReader& reader, const Table& table,
                                    std::string& row) {
  if (!table.exists() || (table.holds & kHoldsFiles) == 0) return ItemHeader();
  SHEAF_ASSIGN(const bool found, reader.Get(table.codec().KeyOf(kSchemaFile).bytes(), row));
  // A damaged file must not stop the table's other items from being read.
  ItemHeader header;
  return found && DecodeRowHeader(row, header) ? header : ItemHeader();
}

bool HaveSameColumns(const Schema& a, const Schema& b) {
  return a.key == b.key && a.sorting_key == b.sorting_key && a.buckets == b.buckets &&
         std::ranges::equal(a.fields, b.fields, [](const Field& one, const Field& other) {
           return one.name == other.name && one.type == other.type;
         });
}

}  // namespace

Result<std::shared_ptr<const Schema>> ReadStoredSchema(Session& session, const Table& table) {
  std::string row;
  SHEAF_ASSIGN(const ItemHeader header, ReadSchemaHeader(session.engine(), table, row));
  if (header.ExpiredAt(session.store().Now())) return nullptr;
  if (header.body.id == 0) return SchemaInBody(nullptr, header.body);
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  return ReadStoredSchema(*snapshot, table);
}

Result<std::shared_ptr<const Schema>> ReadStoredSchema(engine::Reader& reader, const Table& table) {
  std::string row;
  SHEAF_ASSIGN(const ItemHeader header, ReadSchemaHeader(reader, table, row));
  return SchemaInBody(&reader, header.body);
}

Result<std::optional<std::shared_ptr<const Schema>>> RedefinedSchema(Session& session,
                                                                     engine::Reader& reader,
                                                                     const Table& table,
                                                                     const Body* body) {
  SHEAF_TRY(session.RequireBlocking());
  const KeyRule& rule = table.definition.key_rule();
  SHEAF_ASSIGN(const auto schema,
               SchemaInBody(&reader, body != nullptr ? *body : Body(),
                            rule.is_declared() ? IfMalformed::kRefuse : IfMalformed::kNone));
  if (rule.is_declared()) {
    if (schema != nullptr) SHEAF_TRY(rule.CheckDeclaredIn(*schema));
    return std::nullopt;
  }
  const bool is_same = schema != nullptr && rule.schema != nullptr
                           ? HaveSameColumns(*schema, *rule.schema)
                           : schema == rule.schema;
  return is_same ? std::nullopt : std::optional(schema);
}

}  // namespace sheaf::store

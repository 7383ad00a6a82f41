#include "store/check/naming_audit.h"

#include <fmt/ranges.h>

#include "store/catalog/stored_schema.h"

namespace sheaf::store {

Result<Audit::NamedTable*> NamingAudit::NamedTableAt(std::uint64_t directory) {
  const auto [table, is_new] = audit_.named_tables.try_emplace(directory);
  if (is_new) {
    const Directory& entry = audit_.places.at(directory).directory;
    Result<std::shared_ptr<const Schema>> schema = ReadStoredSchema(
        audit_.reader, {.id = directory, .holds = entry.holds, .definition = entry.definition});
    // The file's own turn reports any damage.
    if (!schema && schema.error().code != Code::kStorage) return Fail(schema.error());
    table->second.schema = schema.value_or(nullptr);
  }
  return &table->second;
}

Status NamingAudit::Start() {
  rule_ = audit_.places.at(directory_).directory.definition.key_rule();
  std::string columns;
  std::uint64_t id = directory_;
  // The count ends a cycle.
  for (std::size_t depth = 0; !rule_.is_declared() && depth < audit_.places.size(); ++depth) {
    const Audit::Place& place = audit_.places.at(id);
    SHEAF_ASSIGN(Audit::NamedTable* const table, NamedTableAt(id));
    if (table->schema != nullptr) table_ = table, partitioning_ = columns;
    if (!IsPartitionName(place.name) || !audit_.places.contains(place.parent)) break;
    if (!columns.empty()) columns.insert(0, ", ");
    columns.insert(0, place.name, 0, place.name.find('='));
    id = place.parent;
  }
  if (table_ != nullptr) rule_.AdoptSchema(table_->schema);
  return {};
}

Status NamingAudit::Check(std::string_view key, ItemView item) {
  if (!rule_.is_declared() && table_ == nullptr) return {};
  KeyCodec(directory_, rule_).DecodeName(key, name_, item);
  if (rule_.is_declared()) return CheckDeclared(key, item);
  if (!IsRow(item)) return {};
  table_->partitionings.insert(partitioning_);
  if (SpellingEvidence::Matters(rule_)) table_->spellings.Observe(rule_, item);
  return {};
}

Status NamingAudit::CheckDeclared(std::string_view key, const ItemView& item) {
  if (!KeyCodec(directory_, rule_).Locate(item.name, key_, located_) || key_.bytes() != key) {
    return Fail(Code::kStorage, "its key is malformed");
  }
  return CheckDeclaredAttributes(rule_, located_, item);
}

Status CheckAttributeOrder(const AttributesView& attributes) {
  for (std::size_t i = 1; i < attributes.size(); ++i) {
    if (attributes[i - 1].name >= attributes[i].name) {
      return Fail(Code::kStorage, "its attributes are out of order");
    }
  }
  return {};
}

Status CheckDeclaredAttributes(const KeyRule& rule, const ItemName& name, const ItemView& item) {
  if (item.header.body.inode != 0 && item.attributes.size() == 0) return {};
  const AttributesView& attributes = item.attributes;
  if (!name.has_keys || attributes.Find(rule.key.name) != name.values.key ||
      (rule.sorting_key.exists() &&
       attributes.Find(rule.sorting_key.name) != name.values.sorting_key)) {
    return Fail(Code::kStorage, "its key attributes are missing, or differ from its key");
  }
  if (rule.partition_by.empty()) return {};
  return Fail(Code::kStorage, "it is a row of a partitioned table, and lies in no partition");
}

Status AuditNamedTables(Audit& audit) {
  for (const auto& [id, table] : audit.named_tables) {
    const auto report = [&](std::string problem) {
      audit.report({Finding::Kind::kMixedTable, audit.PathOf(id), std::move(problem)});
    };
    if (table.partitionings.size() > 1) {
      report(fmt::format("its rows are partitioned in several ways: by ({})",
                         fmt::join(table.partitionings, ") and by (")));
    }
    if (table.spellings.Conclude(Spelling::kFrames) == Spelling::kMixed) {
      report("its names spell doubles or timestamps in several ways");
    }
  }
  return {};
}

}  // namespace sheaf::store

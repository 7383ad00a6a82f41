#include <algorithm>

#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/definitions.h"
#include "api/dynamodb/tables/description.h"
#include "api/dynamodb/tables/names.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "store/catalog/alteration.h"
#include "table/schema/schema_file.h"

namespace sheaf::dynamodb {
namespace {

struct TableUpdate {
  explicit TableUpdate(const Input& input);

  std::vector<store::KeyColumn> definitions;
  TableOptions options;
  std::vector<NewIndex> created;
  std::vector<std::string_view> deleted;
  std::vector<std::pair<std::string_view, Throughput>> updated;
};

TableUpdate::TableUpdate(const Input& input)
    : definitions(AttributeDefinitionsIn(input)), options(input) {
  const auto name_in = [](const Input& action) {
    return ResourceNameIn(action.Require("IndexName"), "IndexName").value_or("");
  };
  const std::vector<Input> entries = input.Objects("GlobalSecondaryIndexUpdates");
  for (const Input& entry : entries) {
    if (const auto action = entry.Object("Create"))
      created.push_back(NewIndexIn(*action, /*is_local=*/false));
    if (const auto action = entry.Object("Delete")) deleted.push_back(name_in(*action));
    if (const auto action = entry.Object("Update")) updated.emplace_back(name_in(*action), *action);
    if (entry.Has("Create") + entry.Has("Delete") + entry.Has("Update") == 1) continue;
    input.faults().Note(
        Invalid("each of GlobalSecondaryIndexUpdates has one of Create, Update and Delete"));
  }
  if (options.empty() && entries.empty()) {
    input.faults().Note(
        Invalid("At least one of ProvisionedThroughput, BillingMode, GlobalSecondaryIndexUpdates, "
                "StreamSpecification or another setting is required"));
  }
}

// Works out what an update makes of a table.
class AlterationPlan {
 public:
  AlterationPlan(const TableUpdate& update, const store::Table& table)
      : update_(update), table_(table.definition), properties_(PropertiesOf(table_)) {
    std::ranges::copy_if(table_.all_indexes(), std::back_inserter(indexes_),
                         &store::IndexDef::is_kept);
  }

  Result<store::TableAlteration> Make() && {
    for (const std::string_view name : update_.deleted) {
      SHEAF_TRY(RequireGlobalIndex(name));
      std::erase_if(indexes_, [name](const store::IndexDef& index) { return index.name == name; });
      ForgetThroughput(properties_, name);
      alteration_.dropped_indexes.emplace_back(name);
    }
    std::erase_if(properties_.index_columns,
                  [this](const store::KeyColumn& column) { return !IsIndexed(column.name); });
    SHEAF_TRY(CheckDefinitions());
    for (const NewIndex& index : update_.created) SHEAF_TRY(AddIndex(index.definition));
    SHEAF_TRY(PlanBilling());
    SHEAF_TRY(PlanStream());
    update_.options.StoreIn(properties_);
    alteration_.properties = std::move(properties_);
    return std::move(alteration_);
  }

 private:
  Status RequireGlobalIndex(std::string_view name) const {
    const auto found = std::ranges::find(indexes_, name, &store::IndexDef::name);
    if (found != indexes_.end() && !found->is_local()) return {};
    return Fail(Code::kNotFound, "Requested resource not found: the table has no global index {}",
                name);
  }

  bool IsIndexed(std::string_view name) const {
    return std::ranges::any_of(indexes_,
                               [name](const store::IndexDef& it) { return it.OrdersBy(name); });
  }

  std::vector<store::KeyColumn> KnownKeys() const {
    std::vector<store::KeyColumn> known = properties_.index_columns;
    known.insert(known.end(), {table_.key_rule().key, table_.key_rule().sorting_key});
    return known;
  }

  Status CheckDefinitions() const {
    const std::vector<store::KeyColumn> known = KnownKeys();
    for (const store::KeyColumn& column : update_.definitions) {
      const Result<store::KeyColumn> old = DefinitionOf(known, column.name);
      if (!old || DataTypeOf(old->type) == DataTypeOf(column.type)) continue;
      return Invalid("the attribute {} is a key of the type {} already; define it so",
                     Quote(GivenName(column.name)),
                     CodeOf(DataTypeOf(old->type).value_or(DataType::kS)));
    }
    return {};
  }

  Status AddIndex(const store::IndexDef& index) {
    if (std::ranges::count(indexes_, index.name, &store::IndexDef::name) != 0) {
      return Invalid("Attempting to create an index which already exists: {}", index.name);
    }
    if (std::ranges::count(indexes_, false, &store::IndexDef::is_local) >=
        std::ptrdiff_t{limit::kGlobalIndexes}) {
      return Raise(Exception::kLimitExceeded, "a table has at most {} global indexes; delete one",
                   limit::kGlobalIndexes);
    }
    for (const std::string& name : KeyColumnsOf(index)) {
      SHEAF_ASSIGN(const store::KeyColumn column, DefinitionOf(update_.definitions, name));
      if (!DefinitionOf(KnownKeys(), name)) properties_.index_columns.push_back(column);
    }
    ForgetThroughput(properties_, index.name);
    indexes_.push_back(index);
    alteration_.new_indexes.push_back(index);
    return CheckProjectedCount(indexes_);
  }

  Status PlanBilling() {
    const bool was_provisioned = IsProvisioned(properties_);
    const bool is_provisioned = update_.options.is_provisioned.value_or(was_provisioned);
    SetBillingMode(properties_, is_provisioned);
    SHEAF_TRY(update_.options.throughput.StoreIn(properties_, "", is_provisioned));
    for (const auto& [name, throughput] : update_.updated) {
      SHEAF_TRY(RequireGlobalIndex(name));
      if (throughput.empty())
        return Invalid("the Update of the index {} gives no throughput", name);
      SHEAF_TRY(throughput.StoreIn(properties_, name, is_provisioned));
    }
    for (const NewIndex& index : update_.created) {
      SHEAF_TRY(index.throughput.StoreIn(properties_, index.definition.name, is_provisioned));
    }
    if (!is_provisioned) return {};
    SHEAF_TRY(RequireProvisioned(properties_, ""));
    // An index that another API added to a provisioned table has no throughput, and needs none.
    for (const store::IndexDef& index : was_provisioned ? alteration_.new_indexes : indexes_) {
      if (!index.is_local()) SHEAF_TRY(RequireProvisioned(properties_, index.name));
    }
    return {};
  }

  Status PlanStream() {
    const std::optional<bool> wanted = update_.options.has_stream;
    if (!wanted) return {};
    if (*wanted == table_.feed.has_value()) {
      return Invalid("Table {}", *wanted ? "already has an enabled stream; disable that first"
                                         : "has no stream to disable");
    }
    if (*wanted) alteration_.new_feed = update_.options.stream;
    alteration_.closes_feed = !*wanted;
    return {};
  }

  const TableUpdate& update_;
  const store::TableDef& table_;
  store::TableProperties properties_;
  std::vector<store::IndexDef> indexes_;  // As they will be.
  store::TableAlteration alteration_;
};

// Timestamps read as numbers, so an index on a column of them is defined as one on numbers.
Status AdoptTimestampColumns(Call& call, PathView path, std::span<store::KeyColumn> definitions) {
  const Result<std::optional<Schema>> schema = table::GetSchema(call.session, path);
  if (!schema && schema.error().code != Code::kInvalidArgument) return Fail(schema.error());
  for (store::KeyColumn& column : definitions) {
    const Field* const field = schema && *schema ? (*schema)->Find(column.name) : nullptr;
    if (IsNumber(column.type) && field != nullptr && field->type == FieldType::kTimestamp) {
      column.type = FieldType::kTimestamp;
    }
  }
  return {};
}

}  // namespace

Status UpdateTable(Call& call) {
  const Path path = TablePathIn(call, call.input);
  TableUpdate update(call.input);
  SHEAF_TRY(call.faults().Check());
  if (update.created.size() + update.deleted.size() > 1) {
    return Raise(Exception::kLimitExceeded,
                 "Subscriber limit exceeded: Only 1 online index can be created or deleted "
                 "simultaneously per table");
  }
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_TRY(OpenTable(call, path));
  if (!update.created.empty()) SHEAF_TRY(AdoptTimestampColumns(call, path, update.definitions));
  SHEAF_TRY(store::AlterTable(call.session, path,
                              [&](const store::Table& table) -> Result<store::TableAlteration> {
                                SHEAF_TRY(RequireServed(table));
                                return AlterationPlan(update, table).Make();
                              }));
  return ReplyWithChangedTable(call, path);
}

}  // namespace sheaf::dynamodb

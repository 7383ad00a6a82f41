#include "table/schema/inference.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "store/keys/names.h"
#include "store/keys/spelling.h"
#include "table/read/reader.h"
#include "table/schema/schema_file.h"
#include "table/schema/type_evidence.h"

namespace sheaf::table {
namespace {

constexpr std::uint32_t kUsualBuckets = 64;

// The parts of "k_7.a": "k_7", "k", "a" and "k_7.a".
struct NameParts {
  explicit NameParts(std::string_view name)
      : whole(name),
        sharding(store::SplitName(name).sharding_key),
        sorting(store::SplitName(name).sorting_key) {
    const std::size_t joint = sharding.rfind('_');
    if (joint == std::string_view::npos || !sorting) return;
    bucket = ParseInt(sharding.substr(joint + 1));
    if (bucket) base = sharding.substr(0, joint);
  }

  std::string_view whole;
  std::string_view sharding;
  std::optional<std::string_view> base;
  std::optional<std::int64_t> bucket;
  std::optional<std::string_view> sorting;
};

// Whether an attribute has equalled one part of the name in every item that has both.
class Agreement {
 public:
  void Observe(const Value& value, std::optional<std::string_view> part) {
    if (!part || broken_) return;
    seen_ = true;
    broken_ = !store::IsSpelled(value, *part);
  }
  bool holds() const { return seen_ && !broken_; }

 private:
  bool seen_ = false;
  bool broken_ = false;
};

struct Column {
  TypeEvidence type;
  Agreement whole, sharding, base, sorting;
};

// What all the items so far have in common.
class Evidence {
 public:
  Evidence() : bucket_counts_(limits::kBuckets) {
    std::iota(bucket_counts_.begin(), bucket_counts_.end(), 1);
  }

  Status Observe(const ItemView& item) {
    const NameParts name(item.name);
    for (std::size_t i = 0; i < item.attributes.size(); ++i) {
      const auto [attribute, value] = item.attributes[i];
      if (attribute.starts_with("__")) continue;
      SHEAF_ASSIGN(Column* const column, ColumnFor(attribute));
      column->type.Observe(value);
      if (value.is_null()) continue;
      column->whole.Observe(value, name.whole);
      column->sharding.Observe(value, name.sharding);
      column->sorting.Observe(value, name.sorting);
      // Some writers leave the suffix out.
      column->base.Observe(value, name.base.value_or(name.sharding));
    }
    if (name.bucket && !bucket_counts_.empty()) {
      const std::uint64_t hash = store::BucketHash(*name.sorting);
      std::erase_if(bucket_counts_, [&](std::uint32_t count) {
        return static_cast<std::int64_t>(hash % count) != *name.bucket;
      });
    }
    return {};
  }

  // `stored` is the schema that the table has had so far.
  Result<Schema> Conclude(std::string_view key, const Schema& stored,
                          const store::KeyRule& rule) const {
    if (columns_.empty() && !rule.is_declared()) {
      return Invalid("the table has no item with attributes to infer a schema from; write some");
    }
    Schema schema;
    SHEAF_TRY(rule.is_declared() ? UseDeclaredKeys(key, rule, schema)
              : key.empty()      ? FindKeys(schema)
                                 : UseKey(key, schema));
    std::set<std::string_view> dates;
    for (const Field& field : stored.fields) {
      if (field.type == FieldType::kDate) dates.insert(field.name);
    }
    const auto add_field = [&](const std::string& name) -> Field& {
      const Field* const declared = rule.is_declared() ? rule.schema->Find(name) : nullptr;
      const auto column = columns_.find(name);
      const bool is_seen = column != columns_.end();
      Field field = is_seen ? column->second.type.Conclude(name, dates.contains(name)) : *declared;
      if (declared != nullptr &&
          (field.type != FieldType::kDate || declared->type != FieldType::kString)) {
        field.type = is_seen || !dates.contains(name) ? declared->type : FieldType::kDate;
      }
      return schema.fields.emplace_back(std::move(field));
    };
    for (const std::string& name : {schema.key, schema.sorting_key}) {
      if (name.empty()) continue;
      Field& field = add_field(name);
      field.nullable = false;
      if (field.type == FieldType::kJson) {
        return Invalid("the key {} has values of several types; give it one type", Quote(name));
      }
    }
    for (const auto& [name, column] : columns_) {
      if (name != schema.key && name != schema.sorting_key) add_field(name);
    }
    for (const store::KeyColumn& column : rule.partition_by) {
      if (rule.is_declared() && schema.Find(column.name) == nullptr) add_field(column.name);
    }
    return schema;
  }

  Schema Columns() const {
    Schema schema;
    schema.fields.reserve(columns_.size());
    for (const auto& [name, column] : columns_) {
      schema.fields.push_back(column.type.Conclude(name, false));
    }
    return schema;
  }

 private:
  Result<Column*> ColumnFor(std::string_view attribute) {
    auto found = columns_.find(attribute);
    if (found == columns_.end()) {
      if (columns_.size() == limits::kAttributesPerItem) {
        return Invalid("the items have more than {} distinct attributes, too many for a schema",
                       limits::kAttributesPerItem);
      }
      found = columns_.emplace(attribute, Column()).first;
    }
    return &found->second;
  }

  std::vector<std::string> Matching(Agreement Column::* part) const {
    std::vector<std::string> names;
    for (const auto& [name, column] : columns_) {
      if ((column.*part).holds()) names.push_back(name);
    }
    return names;
  }

  // A wrong count would send lookups to the wrong bucket, so the suffixes overrule the usual one.
  // 0 if no count gives them, as in "sensor_12.a", where they are part of the key.
  std::uint32_t Buckets() const {
    if (std::ranges::count(bucket_counts_, kUsualBuckets) != 0) return kUsualBuckets;
    return bucket_counts_.empty() ? 0 : bucket_counts_.front();
  }

  Status FindKeys(Schema& schema) const {
    const auto sharding = Matching(&Column::sharding);
    const auto sorting = Matching(&Column::sorting);
    const auto whole = Matching(&Column::whole);
    auto base = Matching(&Column::base);
    std::erase_if(base,
                  [&](const std::string& name) { return columns_.at(name).sharding.holds(); });
    // Among a few items, some unusual count fits by chance.
    if (Buckets() == 0 || (Buckets() != kUsualBuckets && sharding.size() == 1)) base.clear();
    if (sorting.size() == 1 && (base.size() == 1 || sharding.size() == 1)) {
      schema.key = base.size() == 1 ? base[0] : sharding[0];
      schema.sorting_key = sorting[0];
      schema.buckets = base.size() == 1 ? Buckets() : 0;
      return {};
    }
    if (whole.size() > 1) {
      return Invalid("both {} and {} equal the items' names; say which is the key", Quote(whole[0]),
                     Quote(whole[1]));
    }
    if (whole.empty()) {
      return Invalid(
          "the key cannot be told: no attribute equals the items' names, {} equal the part before "
          "the first period and {} the part after it; store each key in one attribute, or set the "
          "schema by hand",
          sharding.size(), sorting.size());
    }
    schema.key = whole[0];
    return {};
  }

  static Status UseDeclaredKeys(std::string_view key, const store::KeyRule& rule, Schema& schema) {
    schema.key = rule.key.name;
    schema.sorting_key = rule.sorting_key.name;
    if (key.empty() || key == schema.key) return {};
    return Invalid("the table is declared with the key {}; name that, or none", Quote(schema.key));
  }

  Status UseKey(std::string_view key, Schema& schema) const {
    const auto found = columns_.find(key);
    if (found == columns_.end() || !found->second.whole.holds()) {
      return Invalid(
          "{} is not an attribute that equals the items' names; name another key, or none",
          Quote(key));
    }
    schema.key = key;
    return {};
  }

  std::map<std::string, Column, std::less<>> columns_;
  std::vector<std::uint32_t> bucket_counts_;  // Those that give every suffix seen.
};

Result<Evidence> GatherEvidence(store::Session& session, const Plan& plan) {
  Evidence evidence;
  SHEAF_TRY(Read(session, plan, {}, [&](const Row& row) -> Result<bool> {
    SHEAF_TRY(evidence.Observe(row.item));
    return true;
  }));
  return evidence;
}

}  // namespace

Result<Schema> InferColumns(store::Session& session, PathView table) {
  SHEAF_ASSIGN(const Plan plan, MakePlan(session, {.table = table}));
  SHEAF_ASSIGN(const Evidence evidence, GatherEvidence(session, plan));
  return evidence.Columns();
}

Result<Schema> InferSchema(store::Session& session, PathView table, std::string_view key) {
  SHEAF_ASSIGN(const Plan plan, MakePlan(session, {.table = table, .as_stored = true}));
  SHEAF_ASSIGN(const Evidence evidence, GatherEvidence(session, plan));
  // Inference is the remedy for a file that is no schema.
  const Result<std::optional<Schema>> stored = GetSchema(session, table);
  if (!stored && stored.error().code != Code::kInvalidArgument) return Fail(stored.error());
  return evidence.Conclude(key, stored && *stored ? **stored : Schema(), *plan.rule);
}

}  // namespace sheaf::table

#include "import/layout.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/text.h"
#include "import/column_types.h"
#include "import/notation.h"
#include "model/names.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Names = std::vector<std::string>;

bool IsFromDynamoDb(const LayoutSpec& spec) { return spec.states_types && !spec.exported_table; }

// As a number, the key 1.10 would be the key 1.1, and 1 the key 1.0.
bool IsKeyOfDoubles(const ColumnStats& stats) {
  return stats.count(Trait::kLiteral) == stats.values() ||
         (stats.count(Kind::kDouble) == stats.values() && !stats.has(Trait::kRespelt));
}

// A column that names items or partitions is not widened: it would be spelled differently.
FieldType TypeInTable(FieldType stored, const ColumnStats& stats, const LayoutSpec& spec,
                      const Column& column) {
  const bool widens =
      stored == FieldType::kLong && stats.has(Trait::kFraction) && !column.is_in_paths;
  return widens ? TypeOfFractions(stats, spec, column) : stored;
}

// After --rename, and with a name for each unnamed column.
Names Renamed(const Names& names, const LayoutSpec& spec) {
  Names given = names;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].empty()) given[i] = fmt::format("column{}", i + 1);
  }
  Names renamed = given;
  for (const auto& [from, to] : spec.renames) {
    if (const auto index = terminal::FindNormalized(given, from)) renamed[*index] = to;
  }
  return renamed;
}

// The file's "Order ID" is the table's "order_id", unless the file has that too.
void AdoptSpellings(Names& names, const Schema& schema) {
  std::map<std::string, std::size_t> unmatched;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (schema.Find(names[i]) == nullptr) unmatched.emplace(terminal::NormalizedName(names[i]), i);
  }
  for (const Field& field : schema.fields) {
    const auto match = unmatched.find(terminal::NormalizedName(field.name));
    if (match != unmatched.end() && std::ranges::find(names, field.name) == names.end()) {
      names[match->second] = field.name;
      unmatched.erase(match);
    }
  }
}

Result<std::size_t> ColumnFor(std::string_view purpose, const Names& names, std::string_view name,
                              std::string_view remedy = "") {
  if (const auto index = terminal::FindNormalized(names, name)) return *index;
  return Invalid("has no column {} for {}{}{}", Quote(name), purpose,
                 terminal::Alternatives(name, names), terminal::Nearest(name, names) ? "" : remedy);
}

// Advice on what may have kept the file's columns from being recognised.
std::string_view RemedyForMissingKey(const Names& names, const LayoutSpec& spec) {
  if (IsFromDynamoDb(spec)) {
    return ". The file was read as DynamoDB's JSON; if it is not, pass --format jsonl";
  }
  if (spec.is_json()) {
    return ". Each object is one row; if the rows are an array within an object, import that "
           "array alone";
  }
  if (names.size() == 1) return ". If that is several, pass the file's separator with --separator";
  return ". If the file has no header, name its columns with --header; if those are a title, "
         "remove it";
}

// Where neither a flag nor the table gives the keys, a typed export does. `names` are final.
LayoutSpec WithExportedKeys(LayoutSpec spec, const Names& names, const Destination& table) {
  if (!spec.exported_table || !spec.exported_table->schema || !spec.key.empty()) return spec;
  const Schema& schema = *spec.exported_table->schema;
  const auto final_name = [&](const std::string& name) {
    const Field* const field = schema.Find(name);
    return field == nullptr ? name : names[field - schema.fields.data()];
  };
  spec.key = final_name(schema.key);
  if (spec.sorting_key.empty()) spec.sorting_key = final_name(schema.sorting_key);
  if (spec.partition_by.empty() && table.is_new) {
    for (const std::string& name : spec.exported_table->partition_by) {
      spec.partition_by.push_back(final_name(name));
    }
  }
  return spec;
}

Status FindKeys(const Names& names, const LayoutSpec& spec, Layout& layout) {
  const std::string_view key = spec.key.empty() ? kItemNameColumn : spec.key;
  if (spec.key.empty() && std::ranges::count(names, key) == 0) {
    return Invalid("needs --key, to say which column identifies a row{}",
                   terminal::Alternatives("", names));
  }
  SHEAF_ASSIGN(layout.key, ColumnFor("the key", names, key, RemedyForMissingKey(names, spec)));
  if (!spec.sorting_key.empty()) {
    SHEAF_ASSIGN(layout.sorting_key, ColumnFor("the sorting key", names, spec.sorting_key));
  }
  if (layout.sorting_key == layout.key) {
    return Invalid("column {} cannot be both keys; leave out --sorting-key", Quote(spec.key));
  }
  for (const std::string& name : spec.partition_by) {
    SHEAF_ASSIGN(const std::size_t index, ColumnFor("the partitions", names, name));
    if (std::ranges::count(layout.partition_by, index) > 0) {
      return Invalid("--partition names column {} twice", Quote(name));
    }
    layout.partition_by.push_back(index);
  }
  return {};
}

Status CheckColumnNames(const Layout& layout) {
  std::map<std::string_view, std::size_t> seen;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (column.type == FieldType::kNull || (i == layout.key && layout.is_by_name())) continue;
    if (const Status valid = CheckWritableAttribute(column.name); !valid) {
      return Invalid("column {}: {}. Pass --rename {}", i + 1, valid.error().detail,
                     terminal::ShellWord(column.name + "=NEW_NAME"));
    }
    if (const auto [other, is_new] = seen.emplace(column.name, i); !is_new) {
      return Invalid("columns {} and {} are both named {}; pass --rename {} to rename the first",
                     other->second + 1, i + 1, Quote(column.name),
                     terminal::ShellWord(column.name + "=NEW_NAME"));
    }
  }
  return {};
}

// The field of a typed export, if its type counts.
const Field* ExportedField(std::size_t index, const LayoutSpec& spec) {
  if (!spec.exported_table || !spec.exported_table->schema) return nullptr;
  const std::vector<Field>& fields = spec.exported_table->schema->fields;
  if (index >= fields.size() || fields[index].type == FieldType::kNull) return nullptr;
  return !spec.has_v3io_types || IsV3ioType(fields[index].type) ? &fields[index] : nullptr;
}

// Decides a column's type, which --type may then override.
void DecideType(Column& column, std::size_t index, const Layout& layout, const ColumnStats& stats,
                const LayoutSpec& spec, const Schema& stored) {
  column.drops_bare_markers = spec.quotes_all_text && !stats.has(Trait::kBareText);
  if (layout.is_by_name()) {
    column.type = FieldType::kJson;
    column.keeps_values = index != layout.key;
    return;
  }
  column.type = TypeOfCells(stats, spec, column);
  const bool has_fractions = column.holds_numbers() && column.type != FieldType::kLong;
  if (index == layout.key && has_fractions && !IsKeyOfDoubles(stats)) {
    column.type = FieldType::kString;
  }
  const Field* const exported = ExportedField(index, spec);
  if (exported != nullptr) {
    column.type = exported->type;
    column.scale = exported->scale;
    column.type_source = Column::Source::kFile;
  }
  column.keeps_values =
      spec.exported_table && !column.is_in_paths && (exported != nullptr || !spec.has_v3io_types);
  const Field* const field = stored.Find(column.name);
  if (field == nullptr || field->type == FieldType::kNull) return;
  column.is_typed_in_table = field->type != FieldType::kString;
  // A named table's schema does not say which of its strings are dates, so the cells still do.
  if (column.type == FieldType::kDate && !column.is_typed_in_table && !layout.is_declared &&
      !spec.text_columns.contains(column.name)) {
    return;
  }
  column.keeps_values &= column.type == field->type;
  if (!column.keeps_values) column.type = TypeInTable(field->type, stats, spec, column);
  column.type_source = Column::Source::kSchema;
  column.refuses_other_types = spec.states_types;
}

// Whether every value of the type `incoming` fits a column that stays `stored`.
bool AlwaysFits(FieldType incoming, FieldType stored) {
  if (incoming == FieldType::kLong) return IsNumber(stored) || stored == FieldType::kJson;
  if (incoming == FieldType::kDate && stored == FieldType::kString) return true;
  return incoming == stored || stored == FieldType::kJson;
}

}  // namespace

std::unique_ptr<RowReader> LayoutSpec::Adopt(CsvFile file) {
  separator = file.separator;
  quotes_all_text = file.quotes_all_text;
  return std::move(file.rows);
}

std::unique_ptr<RowReader> LayoutSpec::Adopt(JsonFile file) {
  states_types = file.states_types;
  exported_table = std::move(file.table);
  return std::move(file.rows);
}

Schema Layout::ToSchema() const {
  Schema schema{.key = columns[key].name, .buckets = buckets};
  if (sorting_key) schema.sorting_key = columns[*sorting_key].name;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    if (column.type == FieldType::kNull) continue;
    const bool is_text = column.type == FieldType::kDate && !is_declared;
    schema.fields.push_back({.name = column.name,
                             .type = is_text ? FieldType::kString : column.type,
                             .nullable = i != key && i != sorting_key,
                             .scale = column.scale});
  }
  return schema;
}

Names Layout::PartitionNames() const {
  Names names;
  for (const std::size_t column : partition_by) names.push_back(columns[column].name);
  return names;
}

Result<table::WriteSpec> Layout::ToWriteSpec() const {
  const Schema schema = ToSchema();
  table::WriteSpec spec{.columns = schema.fields,
                        .key = schema.key,
                        .sorting_key = schema.sorting_key,
                        .buckets = buckets,
                        .partition_by = PartitionNames(),
                        .spelling = spelling};
  if (!is_declared) return spec;
  const auto key_column = [&](std::size_t index) {
    return store::KeyColumn{columns[index].name, columns[index].type};
  };
  std::vector<store::KeyColumn> partitions;
  std::ranges::transform(partition_by, std::back_inserter(partitions), key_column);
  SHEAF_ASSIGN(store::KeyRule rule,
               store::DeclaredKeyRule(key_column(key),
                                      sorting_key ? key_column(*sorting_key) : store::KeyColumn(),
                                      std::move(partitions)));
  spec.declared = std::make_shared<const store::KeyRule>(std::move(rule));
  return spec;
}

Result<Layout> DecideLayout(const Names& names, const std::vector<ColumnStats>& column_stats,
                            const LayoutSpec& spec, const Destination& table) {
  const Schema stored = table.stored.schema.value_or(Schema());
  Names final_names = Renamed(names, spec);
  // To DynamoDB's clients, userId and user_id are different attributes.
  if (!IsFromDynamoDb(spec)) AdoptSpellings(final_names, stored);
  Layout layout{.buckets = stored.buckets,
                .spelling = table.spelling,
                .has_v3io_types = spec.has_v3io_types,
                .is_json = spec.is_json(),
                .states_types = spec.states_types};
  SHEAF_TRY(FindKeys(final_names, WithExportedKeys(spec, final_names, table), layout));

  const Names given_names = Renamed(names, {});
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool is_in_paths = i == layout.key || i == layout.sorting_key ||
                             std::ranges::count(layout.partition_by, i) > 0;
    layout.columns.push_back(
        {.name = final_names[i], .given_name = given_names[i], .is_in_paths = is_in_paths});
  }
  layout.is_declared = spec.is_declared && !layout.is_by_name();
  if (layout.is_by_name() &&
      (table.stored.schema || layout.sorting_key || !layout.partition_by.empty())) {
    return Invalid(
        "names its items in the column __name, which is for a table without a schema, sorting key "
        "or partitions. To make that a column like any other, pass --rename __name=NEW_NAME");
  }
  for (const std::string& name : spec.rounded) {
    if (const auto index = terminal::FindNormalized(final_names, name))
      layout.columns[*index].may_round = true;
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    DecideType(layout.columns[i], i, layout, column_stats[i], spec, stored);
  }
  for (const auto& [name, type] : spec.types) {
    if (const auto index = terminal::FindNormalized(final_names, name)) {
      Column& column = layout.columns[*index];
      column.type = type;
      column.type_source = Column::Source::kFlag;
      column.scale.reset();
      column.keeps_values = column.refuses_other_types = false;
    }
  }
  if (layout.is_by_name()) layout.columns[layout.key].type = FieldType::kString;
  SHEAF_TRY(CheckColumnNames(layout));
  DecideNotation(column_stats, spec, layout);
  return layout;
}

void DecideScales(const std::vector<ColumnStats>& column_stats, Layout& layout) {
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    Column& column = layout.columns[i];
    if (column.type != FieldType::kDecimal) continue;
    column.scale = std::clamp(column_stats[i].scale(), column.scale.value_or(0), kLargestScale);
  }
}

Status CheckFitsTable(const Layout& layout, PathView table, const Destination& destination) {
  const StoredTable& stored = destination.stored;
  const auto refuse = [&](std::string_view cause) {
    return Invalid("does not fit the table {}: {}. Leave out the flag, or import into a new table",
                   table.text(), cause);
  };
  if (stored.schema) {
    const Result<Schema> merged = Merged(*stored.schema, layout.ToSchema());
    if (!merged) return refuse(merged.error().detail);
    for (const Column& column : layout.columns) {
      if (column.type == FieldType::kNull) continue;
      const Field* field = column.is_in_paths ? stored.schema->Find(column.name) : nullptr;
      if (field == nullptr) field = merged->Find(column.name);
      if (AlwaysFits(column.type, field->type)) continue;
      return refuse(fmt::format("its column {} is {}, and not {}", Quote(column.name),
                                NameOf(field->type), NameOf(column.type)));
    }
  }
  if (stored.partition_by == layout.PartitionNames()) return {};
  if (!stored.partition_by.empty()) {
    return refuse("it is partitioned by " + terminal::Joined(stored.partition_by, ","));
  }
  if (destination.is_declared) return refuse("it has no partitions");
  return {};
}

Status CheckKeyTypes(const Layout& layout) {
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    const bool is_key = i == layout.key || i == layout.sorting_key;
    if (column.type == FieldType::kBoolean && is_key && layout.is_declared) {
      return Invalid(
          "column {} is boolean, which a declared table's key cannot be. To store it as text, {}; "
          "to keep it boolean in a named table, pass --v3io-names",
          Quote(column.name), HowToKeepText(layout, i));
    }
    if (column.is_in_paths && (column.type == FieldType::kJson || IsArray(column.type))) {
      return Invalid("column {} is {}, which no key or partition column can be; {}",
                     Quote(column.name), NameOf(column.type), HowToKeepText(layout, i));
    }
  }
  return {};
}

Status CheckNamedColumns(const Names& names, const LayoutSpec& spec) {
  for (const auto& [from, to] : spec.renames) {
    SHEAF_TRY(ColumnFor("--rename", Renamed(names, {}), from));
  }
  for (const auto& [name, type] : spec.types) {
    SHEAF_TRY(ColumnFor("--type", Renamed(names, spec), name));
  }
  for (const std::string& name : spec.rounded) {
    SHEAF_TRY(ColumnFor("--round", Renamed(names, spec), name));
  }
  return {};
}

std::string HowToKeepText(const Layout& layout, std::size_t column) {
  const std::string& name = layout.columns[column].name;
  const auto as_text = [](const std::string& named) {
    return terminal::ShellWord(named + "=string");
  };
  if (!layout.columns[column].is_typed_in_table) return "pass --type " + as_text(name);
  const std::string reimport =
      fmt::format("import all the table's files into a new table with --type {}", as_text(name));
  if (layout.columns[column].is_in_paths) return reimport;
  std::string spare = name + "_text";
  while (std::ranges::count(layout.columns, spare, &Column::name) > 0) spare += "_text";
  return fmt::format("pass --rename {} --type {} to keep the cells in a new column, or {}",
                     terminal::ShellWord(layout.columns[column].given_name + "=" + spare),
                     as_text(spare), reimport);
}

}  // namespace sheaf::importing

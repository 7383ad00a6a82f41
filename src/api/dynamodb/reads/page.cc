#include "api/dynamodb/reads/page.h"

#include <algorithm>

#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/text.h"
#include "table/schema/schema_file.h"

namespace sheaf::dynamodb {
namespace {

const DocumentPath* FirstUnprojected(const KeySchema& schema, const Selection& selection) {
  const auto found = std::ranges::find_if(selection.paths, [&](const DocumentPath& path) {
    return !schema.Projects(path.name.stored);
  });
  return found != selection.paths.end() ? &*found : nullptr;
}

Status CheckGlobalRead(const KeySchema& index, const PageRequest& request) {
  if (request.is_consistent) {
    return Invalid("Consistent reads are not supported on global secondary indexes");
  }
  if (request.select == Select::kAllAttributes && !index.ProjectsAll()) {
    return Invalid(
        "One or more parameter values were invalid: Select type ALL_ATTRIBUTES is not supported "
        "for "
        "global secondary index {} because its projection type is not ALL",
        request.index);
  }
  const DocumentPath* const path = FirstUnprojected(index, request.selection);
  if (path == nullptr) return {};
  return Invalid(
      "One or more parameter values were invalid: Global secondary index {} does not project [{}]",
      request.index, path->name.given);
}

bool NeedsWholeItems(const KeySchema& schema, const PageRequest& request) {
  if (schema.ProjectsAll() || schema.is_global()) return false;
  std::vector<std::string_view> names;
  AddNamesIn(request.filter, names);
  return request.select == Select::kAllAttributes ||
         FirstUnprojected(schema, request.selection) != nullptr ||
         !std::ranges::all_of(names, [&](std::string_view name) { return schema.Projects(name); });
}

}  // namespace

Status InferKeyTypes(Call& call, const store::Table& table, KeySchema& schema) {
  if (std::ranges::count(schema.attributes(), FieldType::kNull, &KeyAttribute::type) == 0)
    return {};
  SHEAF_TRY(call.session.RequireBlocking());
  const Result<std::optional<Schema>> stored = table::GetSchema(call.session, table.path);
  if (!stored && stored.error().code != Code::kInvalidArgument) return Fail(stored.error());
  for (KeyAttribute& key : schema.attributes()) {
    const Field* const field = stored && *stored ? (*stored)->Find(key.name) : nullptr;
    if (key.type == FieldType::kNull && field != nullptr && DataTypeOf(field->type)) {
      key.type = field->type;
    }
  }
  return {};
}

Result<Source> OpenSource(Call& call, const PageRequest& request) {
  SHEAF_ASSIGN(store::Table table, OpenTable(call, request.table));
  const store::IndexDef* index = nullptr;
  if (!request.index.empty()) {
    const std::span<const store::IndexDef> all = table.definition.all_indexes();
    const auto found = std::ranges::find(all, request.index, &store::IndexDef::name);
    if (found == all.end() || !found->is_kept()) {
      return Invalid("The table does not have the specified index: {}", request.index);
    }
    if (found->state == store::IndexDef::State::kBuilding) {
      return Invalid("Cannot read from backfilling global secondary index: {}", request.index);
    }
    index = &*found;
  }
  KeySchema schema(table.definition, index);
  if (schema.is_global()) SHEAF_TRY(CheckGlobalRead(schema, request));
  SHEAF_TRY(InferKeyTypes(call, table, schema));
  return Source{std::move(table), std::move(schema)};
}

Result<std::string> EncodeStartKey(const KeySchema& schema, const store::TableDef& table,
                                   std::vector<Attribute> key) {
  const KeySchema primary(table);
  const auto invalid = [](const Error& error) {
    return Within("The provided starting key is invalid", error);
  };
  std::size_t wanted = schema.attributes().size();
  for (const KeyAttribute& own : primary.attributes()) wanted += schema.Find(own.name) == nullptr;
  if (key.size() != wanted) return invalid(KeyMismatch().value());
  for (auto& [name, value] : key) {
    const KeyAttribute* const own = primary.Find(name);
    const KeyAttribute* const attribute = own != nullptr ? own : schema.Find(name);
    if (attribute == nullptr || !attribute->Takes(value)) return invalid(KeyMismatch().value());
    const Result<Value> stored = attribute->Bound(value);
    if (!stored) return invalid(stored.error());
    value = *stored;
  }
  std::string encoded;
  SHEAF_TRY(EncodeAttributes(key, encoded));
  return encoded;
}

Page::Page(Call& call, const PageRequest& request, const Source& source)
    : call_(call),
      request_(request),
      source_(source),
      fetches_(NeedsWholeItems(source.schema, request)) {
  if (source.schema.ProjectsAll() || fetches_) return;
  const std::vector<std::string>& included = source.schema.index()->include;
  projected_names_.assign(included.begin(), included.end());
}

Status Page::Read(store::KeyScan scan, std::string_view after) {
  SHEAF_ASSIGN(const AttributesView start, AttributesView::Parse(after));
  if (!after.empty()) scan.after = &start;
  scan.index = source_.schema.index();
  scan.expected_rows = request_.limit - scanned_count_;
  // An entry that has the included attributes also has all the keys.
  if (!projected_names_.empty()) scan.attributes = projected_names_;
  Status taken;
  SHEAF_TRY(store::ScanByKey(call_.session, source_.table, scan, [&](const ItemView& item) {
    if (!source_.schema.Holds(item.attributes)) return true;
    if (Status outcome = Take(item.attributes); !outcome) taken = std::move(outcome);
    return taken && !is_full();
  }));
  return taken;
}

Result<AttributesView> Page::Subset(const AttributesView& item,
                                    bool (KeySchema::*has)(std::string_view) const,
                                    std::string& encoded) {
  subset_.clear();
  for (std::size_t i = 0; i < item.size(); ++i) {
    if ((source_.schema.*has)(item[i].name)) subset_.push_back(item[i]);
  }
  SHEAF_TRY(EncodeAttributes(subset_, encoded));
  return AttributesView::Parse(encoded);
}

Status Page::Take(const AttributesView& item) {
  AttributesView held = item;
  if (!source_.schema.ProjectsAll()) {
    SHEAF_ASSIGN(held, Subset(item, &KeySchema::Projects, projected_));
  }
  const AttributesView& readable = fetches_ ? item : held;
  const bool passes = Holds(request_.filter, readable);
  const bool is_shown = passes && request_.select != Select::kCount;
  const bool shows_held =
      request_.selection.is_all() && (!fetches_ || request_.select != Select::kAllAttributes);
  if (is_shown && shows_held) {
    size_ += AppendItem(AddElement(call_.reply), held);
  } else {
    size_ += SizeOf(held);
    if (is_shown) SHEAF_TRY(request_.selection.AppendTo(AddElement(call_.reply), readable));
  }
  if (fetches_) {
    const std::size_t size = SizeOf(item);
    fetched_size_ += size;
    fetched_units_ += ReadUnits(size, request_.is_consistent);
  }
  count_ += passes;
  if (++scanned_count_ == request_.limit || std::max(size_, fetched_size_) >= limit::kPageSize) {
    SHEAF_TRY(Subset(item, &KeySchema::Identifies, last_key_));
  }
  return {};
}

void Page::AddEnd(ConsumedCapacity& capacity) const {
  if (is_full()) {
    AppendItem(AddMember(call_.reply, "LastEvaluatedKey"), *AttributesView::Parse(last_key_));
  }
  capacity.Add(source_.table, source_.schema.index(), ReadUnits(size_, request_.is_consistent));
  if (fetches_) capacity.Add(source_.table, nullptr, fetched_units_);
  capacity.AddObjectTo(call_.reply);
}

}  // namespace sheaf::dynamodb

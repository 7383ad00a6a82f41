#include "api/dynamodb/items/capacity.h"

#include <algorithm>

#include "api/dynamodb/tables/keys.h"
#include "api/dynamodb/wire/values_out.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::size_t kReadUnitSize = 4096;
constexpr std::size_t kWriteUnitSize = 1024;

double StartedUnits(std::size_t size, std::size_t unit) {
  const std::size_t units = std::max<std::size_t>((size + unit - 1) / unit, 1);
  return static_cast<double>(units);
}

// Empty if the item is not in the index.
std::vector<Attribute> EntryOf(const KeySchema& index, const AttributesView& item) {
  std::vector<Attribute> entry;
  if (!index.Holds(item)) return entry;
  for (std::size_t i = 0; i < item.size(); ++i) {
    if (index.Projects(item[i].name)) entry.push_back(item[i]);
  }
  return entry;
}

}  // namespace

double ReadUnits(std::size_t size, bool is_consistent) {
  return StartedUnits(size, kReadUnitSize) / (is_consistent ? 1 : 2);
}

double WriteUnits(std::size_t size) { return StartedUnits(size, kWriteUnitSize); }

ConsumedCapacity::ConsumedCapacity(const Input& input)
    : detail_(input.Choice<Detail>("ReturnConsumedCapacity", {"NONE", "TOTAL", "INDEXES"})
                  .value_or(Detail::kNone)) {}

void ConsumedCapacity::Add(const store::Table& table, const store::IndexDef* index, double units) {
  if (!is_wanted()) return;
  Add({std::string(table.path.name()), index != nullptr ? index->name : "",
       index != nullptr && index->is_local(), units});
}

void ConsumedCapacity::Add(Share share) {
  const auto same = std::ranges::find_if(shares_, [&](const Share& other) {
    return other.table == share.table && other.index == share.index;
  });
  if (same == shares_.end()) return shares_.push_back(std::move(share));
  same->units += share.units;
}

void ConsumedCapacity::Merge(const ConsumedCapacity& other) {
  for (const Share& share : other.shares_) Add(share);
}

void ConsumedCapacity::AddIndexWrites(const store::Table& table, const AttributesView& before,
                                      const AttributesView& after) {
  for (const store::IndexDef& index : table.definition.all_indexes()) {
    const KeySchema schema(table.definition, &index);
    const std::vector<Attribute> old = EntryOf(schema, before);
    const std::vector<Attribute> entry = EntryOf(schema, after);
    if (!index.is_kept() || old == entry) continue;
    const auto has_moved = [&](const KeyAttribute& key) {
      return !AreEqual(*before.Find(key.name), *after.Find(key.name));
    };
    const bool moves =
        !old.empty() && !entry.empty() && std::ranges::any_of(schema.attributes(), has_moved);
    Add(table, &index,
        moves ? WriteUnits(SizeOf(old)) + WriteUnits(SizeOf(entry))
              : WriteUnits(std::max(SizeOf(old), SizeOf(entry))));
  }
}

void ConsumedCapacity::AddUnits(std::string& out, double units) const {
  AppendDouble(AddMember(out, "CapacityUnits"), units);
  if (!other_name_.empty()) AppendDouble(AddMember(out, other_name_), units);
}

void ConsumedCapacity::AppendTable(std::string& out, std::string_view table) const {
  double total = 0;
  double own = 0;
  for (const Share& share : shares_) {
    if (share.table == table) total += share.units;
    if (share.table == table && share.index.empty()) own = share.units;
  }
  AppendJsonString(AddMember(out += '{', "TableName"), table);
  AddUnits(out, total);
  if (detail_ == Detail::kIndexes) {
    AddUnits(AddMember(out, "Table") += '{', own);
    out.push_back('}');
    for (const bool is_local : {true, false}) {
      std::string indexes = "{";
      for (const Share& share : shares_) {
        if (share.table != table || share.index.empty() || share.is_local != is_local) continue;
        AddUnits(AddEntry(indexes, share.index) += '{', share.units);
        indexes.push_back('}');
      }
      if (indexes.size() == 1) continue;
      AddMember(out, is_local ? "LocalSecondaryIndexes" : "GlobalSecondaryIndexes") +=
          indexes + '}';
    }
  }
  out.push_back('}');
}

void ConsumedCapacity::AddObjectTo(std::string& reply) const {
  if (!shares_.empty()) AppendTable(AddMember(reply, "ConsumedCapacity"), shares_.front().table);
}

void ConsumedCapacity::AddListTo(std::string& reply) const {
  if (!is_wanted()) return;
  AddMember(reply, "ConsumedCapacity") += '[';
  for (const Share& share : shares_) {
    const bool is_first = &*std::ranges::find(shares_, share.table, &Share::table) == &share;
    if (is_first) AppendTable(AddElement(reply), share.table);
  }
  reply.push_back(']');
}

}  // namespace sheaf::dynamodb

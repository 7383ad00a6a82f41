#include "api/dynamodb/tables/item_counts.h"

#include <vector>

#include "api/dynamodb/tables/keys.h"
#include "store/scan/key_scan.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::uint64_t kItemsAlwaysCounted = 1000;
constexpr std::uint64_t kSizeAlwaysCounted = 4 * limits::kMiB;
constexpr std::chrono::seconds kCountLife{60};

void CountInIndex(const KeySchema& index, const AttributesView& item, ItemCount& count) {
  if (!index.Holds(item)) return;
  ++count.items;
  for (std::size_t i = 0; i < item.size(); ++i) {
    if (index.Projects(item[i].name)) count.size += SizeOf(item[i]);
  }
}

Result<TableCounts> CountItems(store::Session& session, const store::Table& table) {
  std::vector<KeySchema> indexes;
  for (const store::IndexDef& index : table.definition.all_indexes()) {
    indexes.emplace_back(table.definition, &index);
  }
  TableCounts counts;
  ItemCount& all = counts[0];
  std::string first_uncounted;
  SHEAF_TRY(store::ScanByKey(session, table, {}, [&](const ItemView& item) {
    if (all.items == limit::kCountedItems || all.size >= limits::kScanStepBytes) {
      first_uncounted = item.attributes.encoded();
      return false;
    }
    ++all.items;
    all.size += SizeOf(item.attributes);
    for (const KeySchema& index : indexes) {
      CountInIndex(index, item.attributes, counts[index.index()->id]);
    }
    return true;
  }));
  if (first_uncounted.empty()) return counts;
  SHEAF_ASSIGN(const AttributesView next, AttributesView::Parse(first_uncounted));
  SHEAF_ASSIGN(const double share, store::ShareBefore(session, table, next));
  for (auto& [id, count] : counts) {
    for (std::uint64_t* const figure : {&count.items, &count.size}) {
      *figure = static_cast<std::uint64_t>(static_cast<double>(*figure) / share);
    }
  }
  return counts;
}

}  // namespace

Result<TableCounts> ItemCounts::Of(store::Session& session, const store::Table& table) {
  const auto now = std::chrono::steady_clock::now();
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(recent_, [now](const auto& entry) { return entry.second.stale <= now; });
    if (const auto found = recent_.find(table.id); found != recent_.end()) {
      return found->second.counts;
    }
  }
  SHEAF_ASSIGN(TableCounts counts, CountItems(session, table));
  if (counts[0].items > kItemsAlwaysCounted || counts[0].size > kSizeAlwaysCounted) {
    const std::lock_guard lock(mutex_);
    recent_[table.id] = {now + kCountLife, counts};
  }
  return counts;
}

}  // namespace sheaf::dynamodb

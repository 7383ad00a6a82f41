#include "store/catalog/table.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::store {

const IndexDef* TableDef::FindIndex(std::uint64_t id) const {
  const std::span<const IndexDef> all = all_indexes();
  const auto found = std::ranges::find(all, id, &IndexDef::id);
  return found != all.end() ? &*found : nullptr;
}

Status Table::Locate(const ItemRef& item, ItemKey& key, ItemName& name) const {
  const KeyCodec table_codec = codec();
  SHEAF_TRY(table_codec.Locate(item, key, name));
  if (item.keys.empty()) return {};
  if (name.has_keys) SHEAF_TRY(RequireInnermost());
  return table_codec.rule().is_declared() ? Status() : path.CheckChild(name.text);
}

Status Table::RequireInnermost() const {
  const std::vector<KeyColumn>& columns = definition.key_rule().partition_by;
  if (columns.empty()) return {};
  std::string example(path.text());
  for (const KeyColumn& column : columns) example.append("/").append(column.name).append("=…");
  return Invalid(
      "{} is partitioned, and each row lies in a partition; use its path, {}, or write "
      "whole rows with WriteRows",
      Quote(path.text()), example);
}

}  // namespace sheaf::store

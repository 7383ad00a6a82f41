#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/check/audit.h"
#include "store/keys/key_attributes.h"

namespace sheaf::store {

// These two are kStorage for an item that no write could have stored. `name` is what a declared
// table with this rule makes of the item's name.
Status CheckAttributeOrder(const AttributesView& attributes);
Status CheckDeclaredAttributes(const KeyRule& rule, const ItemName& name, const ItemView& item);

// Checks that one directory's items are named as their table's definition says.
class NamingAudit {
 public:
  NamingAudit(Audit& audit, std::uint64_t directory) : audit_(audit), directory_(directory) {}

  // For a directory that a path leads to.
  Status Start();
  // kStorage if a declared table's item breaks its rules. What a named table's shows is left for
  // AuditNamedTables.
  Status Check(std::string_view key, ItemView item);

 private:
  Result<Audit::NamedTable*> NamedTableAt(std::uint64_t directory);
  Status CheckDeclared(std::string_view key, const ItemView& item);

  Audit& audit_;
  const std::uint64_t directory_;
  KeyRule rule_;
  Audit::NamedTable* table_ = nullptr;
  std::string partitioning_;

  NameBuffer name_;
  ItemKey key_;
  ItemName located_;
};

}  // namespace sheaf::store

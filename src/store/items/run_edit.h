#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/items/edit.h"

// The loop around every transaction on items: resolve the tables, lock the groups, run the body.
namespace sheaf::store {

// The groups that an edit holds.
class GroupSet {
 public:
  explicit GroupSet(SessionState& state) : state_(state) {}

  // Adds the item's row group, or nothing if loading the item will fail. A missing table's groups
  // need no lock: whoever holds the catalog is alone in creating it, and until then nobody can name
  // its keys.
  void AddGroupOf(const Table& table, const ItemRef& item);
  void AddLabelled(const Table& table, std::string_view label);
  // Adds a group of another key space.
  void Add(std::string_view group) { Next().assign(group); }

  std::span<const std::string> groups() const;

 private:
  std::string& Next();

  SessionState& state_;
  std::size_t size_ = 0;
};

// Resolves `tables`, which are in one container. Then asks `name_groups` what to lock, and runs
// `body` alone on that. Both may run several times; the last run commits.
//
// While it waits for a group or for memory, it does not hold the gate.
Status RunEdit(Session& session, std::span<Table> tables,
               absl::FunctionRef<Status(GroupSet&)> name_groups,
               absl::FunctionRef<Status(Edit&)> body);

// The same for the group of one item.
Status EditItem(Session& session, PathView table, const ItemRef& item,
                absl::FunctionRef<Status(Edit&, Table&)> body);

}  // namespace sheaf::store

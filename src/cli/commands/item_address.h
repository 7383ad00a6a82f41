#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/command.h"
#include "client/client.h"
#include "client/table_definition.h"
#include "model/attributes.h"

// Which item a command means. The server alone turns keys into names, and names into keys.
namespace sheaf::cli {

// The flags --key and --sorting-key, with which a path is that of a table.
struct ItemKeyOptions {
  Argument KeyFlag() { return {"-k,--key KEY", &key, "The item's key; PATH is then its table"}; }
  Argument SortingKeyFlag() { return {"-s,--sorting-key KEY", &sorting_key, "Its sorting key"}; }

  std::optional<std::string> key;
  std::optional<std::string> sorting_key;
};

// A directory, and either a name in it or the values of keys.
class ItemAddress {
 public:
  // Reads TABLE/NAME, where the name may be longer than a path allows.
  static Result<ItemAddress> Parse(std::string_view text);
  // The same, or else TABLE and the flags, which are read as the table's types.
  static Result<ItemAddress> Parse(client::Client& client, std::string_view text,
                                   const ItemKeyOptions& flags);
  // Takes the keys from the item's attributes.
  static Result<ItemAddress> OfItem(PathView table, const client::TableDefinition& definition,
                                    std::span<const Attribute> item);

  PathView directory() const { return directory_; }
  // Empty for an address by keys.
  const std::string& name() const { return name_; }
  // Nullopt unless it has a name that fits in a path.
  std::optional<Path> path() const;
  // The web API's `Key`.
  std::string KeyJson() const;

  // Calls GetItem, PutItem or UpdateItem.
  Result<Json> Call(client::Client& client, std::string_view function,
                    client::JsonObject request) const;
  Status Delete(client::Client& client) const;

  // Where the item is: here, or else in the one partition of a declared table that has it.
  // kNotFound if it is nowhere.
  Result<ItemAddress> Find(client::Client& client) const;

  // Where a write of `item` goes. In a partitioned declared table, that is the partition which its
  // attributes give, or else the one where it already is.
  Result<ItemAddress> ForWriting(client::Client& client, const client::TableDefinition& definition,
                                 std::span<const Attribute> item) const;

 private:
  Status CheckExists(client::Client& client) const;
  Result<ItemAddress> FindInPartitions(client::Client& client,
                                       const client::TableDefinition& definition) const;
  // The JSON of the keys of an item that has this name, in any partition.
  Result<std::vector<std::string>> KeysOfName(client::Client& client,
                                              const client::TableDefinition& definition) const;
  Failure Missing() const;

  Path directory_;
  std::string name_;
  std::vector<std::string> keys_;  // Each is JSON: a typed value, or text as it was typed.
};

// Whether the last name in `text` is too long for a path, as only a declared table's item can be.
bool EndsInLongName(std::string_view text);

// The definition that holds for a write to `directory`, which need not exist. A new directory in a
// declared table is refused unless it is a partition: it more likely comes from a slash in a key.
Result<client::TableDefinition> DefinitionForWriting(client::Client& client, PathView directory);

// Whether `name` is that of one of the table's outermost partitions.
bool NamesPartition(const client::TableDefinition& definition, std::string_view name);

}  // namespace sheaf::cli

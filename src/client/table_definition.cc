#include "client/table_definition.h"

namespace sheaf::client {

Result<IndexDescription> ParseIndexDescription(Json json) {
  SHEAF_ASSIGN(const Json unique, Member(json, "Unique"));
  IndexDescription index{.name = std::string(StringMember(json, "Name")),
                         .is_unique = unique.AsBool().value_or(false),
                         .state = std::string(StringMember(json, "State")),
                         .rows_done = IntMember(json, "RowsDone").value_or(0),
                         .percent_done = IntMember(json, "PercentDone").value_or(0),
                         .cause = std::string(StringMember(json, "Cause"))};
  for (const auto& [role, columns] : {std::pair("Key", &index.key),
                                      {"SortingKey", &index.sorting_key},
                                      {"Include", &index.include}}) {
    const auto add = [names = columns](Json name) -> Status {
      names->emplace_back(name.AsString().value_or(""));
      return {};
    };
    SHEAF_ASSIGN(const Json names, Member(json, role));
    SHEAF_TRY(names.AsString() ? add(names) : names.ForEachElement(add));
  }
  return index;
}

Result<TableDefinition> ParseTableDefinition(Json json) {
  const auto column_of = [](Json column) {
    return TableDefinition::Column{std::string(StringMember(column, "name")),
                                   std::string(StringMember(column, "type"))};
  };
  TableDefinition definition{.is_declared = StringMember(json, "Kind") == "declared",
                             .spelling = std::string(StringMember(json, "Spelling")),
                             .time_to_live = IntMember(json, "TimeToLive").value_or(0)};
  for (const std::string_view role : {"Key", "SortingKey"}) {
    if (const std::optional<Json> key = json.Find(role)) definition.keys.push_back(column_of(*key));
  }
  SHEAF_ASSIGN(const Json partition_by, Member(json, "PartitionBy"));
  SHEAF_TRY(partition_by.ForEachElement([&](Json column) -> Status {
    definition.partition_by.push_back(column_of(column));
    return {};
  }));
  if (const std::optional<Json> indexes = json.Find("Indexes")) {
    SHEAF_TRY(indexes->ForEachElement([&](Json index) -> Status {
      SHEAF_ASSIGN(definition.indexes.emplace_back(), ParseIndexDescription(index));
      return {};
    }));
  }
  return definition;
}

Result<TableDefinition> DescribeTable(Client& client, PathView table) {
  SHEAF_ASSIGN(const Json reply, client.Call("DescribeTable", Directory(table)));
  return ParseTableDefinition(reply);
}

}  // namespace sheaf::client

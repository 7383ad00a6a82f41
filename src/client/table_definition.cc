#include "client/table_definition.h"

namespace sheaf::client {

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
  return definition;
}

Result<TableDefinition> DescribeTable(Client& client, PathView table) {
  SHEAF_ASSIGN(const Json reply, client.Call("DescribeTable", Directory(table)));
  return ParseTableDefinition(reply);
}

}  // namespace sheaf::client

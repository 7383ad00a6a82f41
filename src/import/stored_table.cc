#include "import/stored_table.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

// Of a directory's first page of entries: one that holds millions of items is not read through.
std::vector<std::string> Subdirectories(client::Client& client, PathView directory) {
  std::vector<std::string> names;
  std::ignore = client.List(directory, [&](std::span<const client::DirectoryEntry> page) -> Status {
    for (const client::DirectoryEntry& entry : page) {
      if (entry.is_directory) names.push_back(entry.name);
    }
    return Fail(Code::kTooLarge);
  });
  return names;
}

Failure MissingTable(client::Client& client, PathView table) {
  PathView missing = table;
  while (!missing.is_container() &&
         !client.Exists(client::Directory(missing.parent())).value_or(true)) {
    missing = missing.parent();
  }
  const std::vector<std::string> names = Subdirectories(client, missing.parent());
  if (const auto nearest = terminal::Nearest(missing.name(), names)) {
    return Fail(Code::kNotFound, "there is no table {}; did you mean {}/{}{}?", table.text(),
                missing.parent().text(), *nearest, table.text().substr(missing.text().size()));
  }
  return Fail(Code::kNotFound, "there is no table {}; `sheaf ls {}` shows what there is",
              table.text(), terminal::ShellWord(missing.parent().text()));
}

Failure MissingContainer(client::Client& client, PathView table) {
  SHEAF_ASSIGN(const std::vector<client::ContainerEntry> containers, client.ListContainers());
  std::vector<std::string> names;
  names.reserve(containers.size());
  for (const client::ContainerEntry& container : containers) names.push_back(container.name);
  return Fail(Code::kContainerNotFound,
              "a table's path is CONTAINER/TABLE, and there is no container {}{}",
              Quote(table.container()), terminal::Alternatives(table.container(), names));
}

}  // namespace

Result<StoredTable> FetchTable(client::Client& client, PathView table) {
  const Result<Json> reply = client.Call("GetSchema", client::Directory(table));
  if (reply) return ParseStoredTable(*reply);
  if (reply.error().code == Code::kContainerNotFound) return MissingContainer(client, table);
  if (reply.error().code == Code::kNotFound && !table.is_container()) {
    return MissingTable(client, table);
  }
  return Fail(reply.error());
}

Result<StoredTable> ParseStoredTable(Json reply) {
  StoredTable table;
  if (const std::optional<Json> schema = reply.Find("Schema")) {
    SHEAF_ASSIGN(table.schema, ParseSchema(*schema));
  }
  if (const std::optional<Json> names = reply.Find("PartitionBy")) {
    SHEAF_TRY(names->ForEachElement([&](Json name) -> Status {
      table.partition_by.emplace_back(name.AsString().value_or(""));
      return {};
    }));
  }
  return table;
}

std::string TypedExportHeader(const StoredTable& table, std::span<const std::string> columns) {
  const std::set<std::string_view> exported(columns.begin(), columns.end());
  std::string line;
  JsonWriter json(line);
  json.BeginObject().Key(kTableMark).BeginObject();
  if (std::optional<Schema> schema = table.schema) {
    std::erase_if(schema->fields,
                  [&](const Field& field) { return !exported.contains(field.name); });
    AppendSchema(json.Key("Schema").BeginRaw(), *schema);
  }
  json.ArrayMember("PartitionBy", table.partition_by).EndObject().EndObject();
  return line + '\n';
}

Result<AttributeNames> NamesInRows(client::Client& client, PathView table,
                                   const client::JsonObject& request,
                                   std::optional<std::int64_t> limit) {
  AttributeNames found;
  const auto add_name = [&](std::string_view name, Json /*value*/) -> Status {
    if (!found.names.contains(name)) found.names.emplace(name);
    return {};
  };
  SHEAF_TRY(client.Scan("Query", table, request, limit, [&](Json items) {
    found.rows += items.size();
    return items.ForEachElement([&](Json item) { return item.ForEachMember(add_name); });
  }));
  return found;
}

}  // namespace sheaf::importing

#include "import/destination.h"

#include <span>
#include <string>
#include <utility>

#include "base/json_writer.h"
#include "client/reply.h"

namespace sheaf::importing {
namespace {

Result<bool> HoldsNothing(client::Client& client, PathView directory) {
  bool has_entry = false;
  const Status listed =
      client.List(directory, [&](std::span<const client::DirectoryEntry> page) -> Status {
        has_entry = !page.empty();
        // An error is the way to stop a listing.
        return has_entry ? Fail(Code::kNotEmpty) : Status();
      });
  if (!has_entry) SHEAF_TRY(listed);
  return !has_entry;
}

std::string DefinitionOf(const Layout& layout) {
  std::string body;
  JsonWriter json(body);
  const auto write_column = [&](std::size_t index) {
    const Column& column = layout.columns[index];
    json.BeginObject().Member("name", column.name).Member("type", NameOf(column.type)).EndObject();
  };
  json.BeginObject().Key("Key");
  write_column(layout.key);
  if (layout.sorting_key) {
    json.Key("SortingKey");
    write_column(*layout.sorting_key);
  }
  json.Key("PartitionBy").BeginArray();
  for (const std::size_t index : layout.partition_by) write_column(index);
  AppendSchema(json.EndArray().Key("Schema").BeginRaw(), layout.ToSchema());
  json.EndObject();
  return body;
}

}  // namespace

Result<Destination> FindDestination(client::Client& client, PathView table) {
  Result<StoredTable> stored = FetchTable(client, table);
  if (!stored && stored.error().code == Code::kNotFound) return Destination();
  Destination found;
  SHEAF_ASSIGN(found.stored, std::move(stored));
  SHEAF_ASSIGN(const Json description, client.Call("DescribeTable", client::Directory(table)));
  found.is_declared = client::StringMember(description, "Kind") == "declared";
  for (const store::Spelling spelling : {store::Spelling::kPython, store::Spelling::kPythonUtc}) {
    if (client::StringMember(description, "Spelling") == NameOf(spelling))
      found.spelling = spelling;
  }
  found.is_new = !found.is_declared && !found.stored.schema && found.stored.partition_by.empty();
  if (found.is_new) {
    SHEAF_ASSIGN(found.is_new, HoldsNothing(client, table));
  }
  return found;
}

Status CreateTable(client::Client& client, PathView table, const Layout& layout) {
  const Result<Json> created =
      client.Call("CreateTable", client::Directory(table), DefinitionOf(layout));
  if (created) return {};
  if (created.error().code != Code::kNotEmpty) return Fail(created.error());
  SHEAF_ASSIGN(const Destination made, FindDestination(client, table));
  if (!made.is_declared) return Fail(created.error());
  return CheckFitsTable(layout, table, made);
}

}  // namespace sheaf::importing

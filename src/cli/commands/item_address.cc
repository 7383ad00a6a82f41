#include "cli/commands/item_address.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/typed_text.h"
#include "cli/framework/arguments.h"
#include "model/value_json.h"
#include "store/keys/key_rule.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

using client::Client;
using client::JsonObject;
using client::TableDefinition;

template <typename T>
bool IsNotFound(const Result<T>& result) {
  return !result && result.error().code == Code::kNotFound;
}

std::string JsonString(std::string_view text) {
  std::string json;
  AppendJsonString(json, text);
  return json;
}

const Value* ValueNamed(std::span<const Attribute> item, std::string_view name) {
  const auto found = std::ranges::find(item, name, &Attribute::name);
  return found == item.end() ? nullptr : &found->value;
}

bool IsPartitionedAndDeclared(const TableDefinition& definition) {
  return definition.is_declared && !definition.partition_by.empty();
}

// Nullopt unless the item has all the partition columns.
Result<std::optional<Path>> PartitionOf(PathView table, const TableDefinition& definition,
                                        std::span<const Attribute> item) {
  Path partition(table);
  BlobStore blobs;
  for (const TableDefinition::Column& column : definition.partition_by) {
    const Value* const value = ValueNamed(item, column.name);
    if (value == nullptr) return std::nullopt;
    std::optional<Value> typed;
    if (!value->is_null()) {
      SHEAF_ASSIGN(typed, AsValueOf(column, *value, blobs));
    }
    std::string name;
    store::AppendPartitionName(name, store::KeyLayout::kDeclared, column.name, typed);
    SHEAF_TRY(partition.AppendName(name));
  }
  return partition;
}

}  // namespace

Result<ItemAddress> ItemAddress::Parse(std::string_view text) {
  ItemAddress address;
  if (EndsInLongName(text)) {
    const std::size_t slash = text.rfind('/');
    SHEAF_ASSIGN(address.directory_, ParseStorePath(text.substr(0, slash)));
    address.name_ = text.substr(slash + 1);
  } else {
    SHEAF_ASSIGN(const Path path, ParseObjectPath(text));
    address.directory_ = Path(path.view().parent());
    address.name_ = path.view().name();
  }
  return address;
}

Result<ItemAddress> ItemAddress::Parse(Client& client, std::string_view text,
                                       const ItemKeyOptions& flags) {
  if (flags.sorting_key && !flags.key) return Invalid("--sorting-key goes with --key; add it");
  if (!flags.key) return Parse(text);
  ItemAddress address;
  SHEAF_ASSIGN(address.directory_, ParseStorePath(text));
  // If this fails for a reason that matters, so does the request for the item.
  const TableDefinition definition =
      DefinitionForWriting(client, address.directory_).value_or(TableDefinition());
  if (!definition.keys.empty() && flags.sorting_key.has_value() != (definition.keys.size() > 1)) {
    return Invalid("{} has {} sorting key; {} --sorting-key", address.directory().text(),
                   flags.sorting_key ? "no" : "a", flags.sorting_key ? "leave out" : "add");
  }
  SHEAF_ASSIGN(address.keys_.emplace_back(), KeyJsonOf(definition, 0, *flags.key));
  if (flags.sorting_key) {
    SHEAF_ASSIGN(address.keys_.emplace_back(), KeyJsonOf(definition, 1, *flags.sorting_key));
  }
  return address;
}

Result<ItemAddress> ItemAddress::OfItem(PathView table, const TableDefinition& definition,
                                        std::span<const Attribute> item) {
  ItemAddress address;
  address.directory_ = Path(table);
  for (const TableDefinition::Column& key : definition.keys) {
    const Value* const value = ValueNamed(item, key.name);
    if (value == nullptr) {
      return Invalid("the item lacks {}, which is a key of {}; add it", Quote(key.name),
                     table.text());
    }
    AppendTypedValue(address.keys_.emplace_back(), *value);
  }
  return address;
}

std::optional<Path> ItemAddress::path() const {
  Path path = directory_;
  if (name_.empty() || !path.AppendName(name_)) return std::nullopt;
  return path;
}

std::string ItemAddress::KeyJson() const {
  return keys_.empty() ? JsonString(name_) : fmt::format("[{}]", terminal::Joined(keys_, ","));
}

Result<Json> ItemAddress::Call(Client& client, std::string_view function,
                               JsonObject request) const {
  if (const std::optional<Path> object = path()) {
    return client.Call(function, client::Object(*object), request.Text());
  }
  Result<Json> reply =
      client.Call(function, client::Directory(directory_), request.Raw("Key", KeyJson()).Text());
  if (IsNotFound(reply)) return Missing();
  return reply;
}

Status ItemAddress::Delete(Client& client) const {
  if (const std::optional<Path> object = path()) return client.Delete(client::Object(*object));
  const std::string operation =
      JsonObject().Raw("Delete", JsonObject().Raw("Key", KeyJson()).Text()).Text();
  SHEAF_TRY(client.Call("Transact", client::Directory(directory_),
                        JsonObject().Raw("Operations", fmt::format("[{}]", operation)).Text()));
  return {};
}

Result<ItemAddress> ItemAddress::Find(Client& client) const {
  // A name may be that of a file, which lies beside a table's partitions.
  const Status by_name = keys_.empty() ? CheckExists(client) : Missing();
  if (by_name) return *this;
  // At a partitioned table's own path, the server refuses a row's name.
  if (!IsNotFound(by_name) && by_name.error().code != Code::kInvalidArgument) {
    return Fail(by_name.error());
  }
  const Result<TableDefinition> definition = client::DescribeTable(client, directory_);
  // The path may be that of the key's own table, which is missing.
  if (!definition && definition.error().code == Code::kForbidden && keys_.empty()) {
    return Fail(by_name.error());
  }
  if (IsNotFound(definition)) {
    SHEAF_TRY(DefinitionForWriting(client, directory_).map_error([](Error error) {
      return Error{Code::kNotFound, std::move(error.detail)};
    }));
    return Fail(keys_.empty() ? by_name.error() : definition.error());
  }
  SHEAF_TRY(definition);
  if (IsPartitionedAndDeclared(*definition)) return FindInPartitions(client, *definition);
  SHEAF_TRY(keys_.empty() ? by_name : CheckExists(client));
  return *this;
}

Result<ItemAddress> ItemAddress::ForWriting(Client& client, const TableDefinition& definition,
                                            std::span<const Attribute> item) const {
  if (!IsPartitionedAndDeclared(definition)) return *this;
  SHEAF_ASSIGN(const std::optional<Path> partition, PartitionOf(directory_, definition, item));
  if (partition) {
    ItemAddress address = *this;
    address.directory_ = *partition;
    return address;
  }
  Result<ItemAddress> found = FindInPartitions(client, definition);
  if (!IsNotFound(found)) return found;
  std::string example(directory().text());
  for (const TableDefinition::Column& column : definition.partition_by) {
    example += fmt::format("/{}=VALUE", column.name);
  }
  return Invalid(
      "a new item of {} needs a partition; `sheaf put` takes it from the item's attributes, or "
      "write {} for the table",
      directory().text(), example);
}

Status ItemAddress::CheckExists(Client& client) const {
  SHEAF_TRY(Call(client, "GetItem", JsonObject().String("AttributesToGet", "__size")));
  return {};
}

// The rows of a key come in order across partitions, each named by its path. So if the item is
// anywhere, it is the first from its sorting key on, and if it is in two places, also the second.
Result<ItemAddress> ItemAddress::FindInPartitions(Client& client,
                                                  const TableDefinition& definition) const {
  SHEAF_ASSIGN(const auto keys, keys_.empty() ? KeysOfName(client, definition) : keys_);
  JsonObject request;
  request.Bool("TableRows", true).String("AttributesToGet", "__name").Raw("ShardingKey", keys[0]);
  if (keys.size() > 1) request.Raw("SortKeyRangeStart", keys[1]);
  std::vector<ItemAddress> rows;
  SHEAF_TRY(client.Scan("GetItems", directory_, request, 2, [&](Json items) {
    return items.ForEachElement([&](Json item) -> Status {
      SHEAF_ASSIGN(const Json name, client::Member(item, "__name"));
      SHEAF_ASSIGN(rows.emplace_back(), Parse(fmt::format("{}/{}", directory().text(),
                                                          client::StringMember(name, "S"))));
      return {};
    });
  }));
  if (rows.empty()) return Missing();
  ItemAddress found = *this;
  found.directory_ = rows[0].directory_;
  const Status exists = found.CheckExists(client);
  if (IsNotFound(exists)) return Missing();
  SHEAF_TRY(exists);
  if (rows.size() > 1 && rows[1].name_ == rows[0].name_) {
    return Invalid("both {} and {} have that item; write one of them for the table",
                   rows[0].directory().text(), rows[1].directory().text());
  }
  return found;
}

Result<std::vector<std::string>> ItemAddress::KeysOfName(Client& client,
                                                         const TableDefinition& definition) const {
  JsonObject request;
  request.String("FilterExpression", "__name == :name")
      .Raw("ExpressionValues",
           JsonObject().Raw(":name", JsonObject().String("S", name_).Text()).Text());
  std::vector<std::string> keys;
  SHEAF_TRY(client.Scan("Query", directory_, request, 1, [&](Json items) {
    return items.ForEachElement([&](Json item) -> Status {
      for (const TableDefinition::Column& key : definition.keys) {
        if (const std::optional<Json> value = item.Find(key.name)) keys.push_back(value->Text());
      }
      return {};
    });
  }));
  if (keys.empty()) return Missing();
  return keys;
}

Failure ItemAddress::Missing() const {
  return Fail(Code::kNotFound, "{} has no item {}; `sheaf scan` shows what is there",
              directory().text(), keys_.empty() ? Quote(name_) : "with that key");
}

bool EndsInLongName(std::string_view text) {
  const std::size_t slash = text.rfind('/');
  return slash != std::string_view::npos && text.size() - slash - 1 > limits::kNameBytes;
}

Result<TableDefinition> DefinitionForWriting(Client& client, PathView directory) {
  Result<TableDefinition> own = client::DescribeTable(client, directory);
  if (!IsNotFound(own) || directory.is_container()) return own;
  Result<TableDefinition> outer = DefinitionForWriting(client, directory.parent());
  // A key for this table may not describe the directory above, of which it is then no partition.
  if (!outer && outer.error().code == Code::kForbidden) return TableDefinition();
  SHEAF_ASSIGN(TableDefinition above, std::move(outer));
  if (NamesPartition(above, directory.name())) {
    above.partition_by.erase(above.partition_by.begin());
    return above;
  }
  if (!above.is_declared) return TableDefinition();
  return Invalid("the table {0} has no directory {1}; for a key with a slash, write {0} --key KEY",
                 directory.parent().text(), Quote(directory.name()));
}

bool NamesPartition(const TableDefinition& definition, std::string_view name) {
  return !definition.partition_by.empty() &&
         name.starts_with(definition.partition_by.front().name + "=");
}

}  // namespace sheaf::cli

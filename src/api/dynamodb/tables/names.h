#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/dynamodb/call.h"
#include "store/catalog/directory.h"

// Which of the store's tables DynamoDB's names and ARNs stand for.
namespace sheaf::dynamodb {

// Of a table or an index.
bool IsResourceName(std::string_view name);
// Reads an optional member that holds one.
std::optional<std::string_view> ResourceNameIn(const Input& input, std::string_view member);

// What follows "table/" in an ARN, whatever its region and account. Nullopt for any other text.
std::optional<std::string_view> ResourceOfArn(std::string_view arn);
std::string TableArn(const Call& call, std::string_view name);

// The path that a table's name or ARN stands for. It is empty after a fault.
Path PathOfTable(Call& call, std::string_view name_or_arn);
// The same for the member TableName, which is required.
Path TablePathIn(Call& call, const Input& input);

// kNotFound unless it exists, is declared, and has no partitions.
Status RequireServed(const store::Table& table);
Result<store::Table> OpenTable(Call& call, PathView path);

// Visits the tables that this API serves and the key reaches, in no particular order.
Status ForEachTable(Call& call,
                    absl::FunctionRef<void(std::string_view name, const store::TableDef&)> visit);

}  // namespace sheaf::dynamodb

#include "api/dynamodb/tables/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/catalog/staged_names.h"
#include "store/scan/listing.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::size_t kShortestName = 3;
constexpr std::size_t kLongestArn = 1024;

bool IsServed(const store::TableDef& table) {
  return table.key_rule().is_declared() && table.key_rule().partition_by.empty();
}

void NoteBadName(const Input& input, std::string_view member, std::string_view name) {
  input.NoteConstraint(
      member,
      fmt::format("have {} to {} of the characters a-z, A-Z, 0-9, '_', '-' and '.', unlike {}",
                  kShortestName, limits::kNameBytes, Quote(name)));
}

}  // namespace

bool IsResourceName(std::string_view name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  return name.size() >= kShortestName && name.size() <= limits::kNameBytes &&
         std::ranges::all_of(name, is_allowed);
}

std::optional<std::string_view> ResourceNameIn(const Input& input, std::string_view member) {
  const std::optional<std::string_view> name = input.Text(member);
  if (name && !IsResourceName(*name)) NoteBadName(input, member, *name);
  return name;
}

std::optional<std::string_view> ResourceOfArn(std::string_view arn) {
  if (!arn.starts_with("arn:")) return std::nullopt;
  std::string_view parts[5];  // "arn", the partition, the service, the region and the account.
  for (std::string_view& part : parts) part = TakeUntil(arn, ':');
  if (parts[2] != "dynamodb" || TakeUntil(arn, '/') != "table") return std::nullopt;
  return arn;
}

std::string TableArn(const Call& call, std::string_view name) {
  return fmt::format("arn:aws:dynamodb:{}:000000000000:table/{}", call.region, name);
}

Path PathOfTable(Call& call, std::string_view name_or_arn) {
  const std::string_view name = ResourceOfArn(name_or_arn).value_or(name_or_arn);
  if (!IsResourceName(name)) {
    NoteBadName(call.input, "TableName", name);
    return {};
  }
  Path path(call.container);
  call.faults().Note(path.AppendName(name));
  if (call.state.table.empty()) call.state.table = path.view().text();
  return path;
}

Path TablePathIn(Call& call, const Input& input) {
  return PathOfTable(call, input.RequiredText("TableName", {1, kLongestArn}));
}

Status RequireServed(const store::Table& table) {
  if (table.exists() && IsServed(table.definition)) return {};
  if (!table.exists()) {
    return Fail(Code::kNotFound, "Requested resource not found: Table: {} not found",
                table.path.name());
  }
  return Fail(Code::kNotFound,
              "Requested resource not found: {} is {}, and this API serves declared tables without "
              "partitions; copy its rows into one",
              Quote(table.path.text()),
              table.definition.key_rule().is_declared() ? "partitioned" : "not a declared table");
}

Result<store::Table> OpenTable(Call& call, PathView path) {
  Result<store::Table> table = store::FindTable(call.session, path);
  if (table) SHEAF_TRY(RequireServed(*table));
  return table;
}

Status ForEachTable(Call& call,
                    absl::FunctionRef<void(std::string_view name, const store::TableDef&)> visit) {
  return store::List(call.session, call.container, {.only_directories = true},
                     [&](const store::ListEntry& entry) {
                       Path path(call.container);
                       if (IsResourceName(entry.name) && !store::IsStagedName(entry.name) &&
                           IsServed(entry.directory->definition) && path.AppendName(entry.name) &&
                           store::Reaches(call.session, path)) {
                         visit(entry.name, entry.directory->definition);
                       }
                       return true;
                     });
}

}  // namespace sheaf::dynamodb

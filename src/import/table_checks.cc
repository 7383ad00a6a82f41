#include "import/table_checks.h"

#include "base/text.h"
#include "model/numbers.h"
#include "model/value_json.h"
#include "table/columns/dates.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

constexpr std::int64_t kStoredRowsSampled = 100;

Status ForEachStoredValue(client::Client& client, PathView table, const client::JsonObject& request,
                          std::optional<std::int64_t> rows,
                          absl::FunctionRef<Status(std::string_view, const Value&)> visit) {
  return client.Scan("Query", table, request, rows, [&](Json items) {
    return items.ForEachElement([&](Json item) {
      return item.ForEachMember([&](std::string_view name, Json typed) -> Status {
        BlobStore blobs;
        SHEAF_ASSIGN(const Value value, ParseTypedValue(typed, blobs));
        return visit(name, value);
      });
    });
  });
}

}  // namespace

Status CheckMayPartition(client::Client& client, PathView table) {
  return client.Scan("Query", table, client::JsonObject().String("AttributesToGet", "__name"), 1,
                     [&](Json items) -> Status {
                       if (items.size() == 0) return {};
                       return Invalid(
                           "the table {} has rows and no partitions; leave out "
                           "--partition, or import into a new table",
                           table.text());
                     });
}

Result<std::set<std::string>> FindTextColumns(client::Client& client, PathView table,
                                              const Schema& schema) {
  std::set<std::string> columns;
  if (std::ranges::count(schema.fields, FieldType::kString, &Field::type) == 0) {
    return columns;
  }
  SHEAF_TRY(ForEachStoredValue(client, table, client::JsonObject().String("AttributesToGet", "*"),
                               kStoredRowsSampled,
                               [&](std::string_view name, const Value& value) -> Status {
                                 if (value.type() == Value::Type::kString &&
                                     !IsMarker(value.bytes()) && !table::ParseDate(value.bytes())) {
                                   columns.emplace(name);
                                 }
                                 return {};
                               }));
  return columns;
}

Status CheckMayWiden(client::Client& client, PathView table, const Schema& schema,
                     const Layout& layout) {
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (column.type != FieldType::kDouble || !column.is_typed_in_table ||
        schema.Find(column.name)->type != FieldType::kLong) {
      continue;
    }
    client::JsonObject request;
    request.String("AttributesToGet", column.name);
    // No expression can name a column with a backtick.
    if (column.name.find('`') == std::string::npos) {
      request.String("FilterExpression",
                     fmt::format("`{0}` > {1} or `{0}` < -{1}", column.name, 1LL << 53));
    }
    SHEAF_TRY(ForEachStoredValue(
        client, table, request, std::nullopt, [&](std::string_view, const Value& value) -> Status {
          if (value.type() != Value::Type::kInt || DoubleKeeps(value.as_int())) return {};
          const std::string as_decimal =
              fmt::format("pass --type {}, or ", terminal::ShellWord(column.name + "=decimal"));
          return Invalid("column {} would become double, which does not keep the table's {}; {}{}",
                         Quote(column.name), value.as_int(),
                         layout.has_v3io_types ? "" : as_decimal, HowToKeepText(layout, i));
        }));
  }
  return {};
}

}  // namespace sheaf::importing

#include "cli/tables/column_check.h"

#include <algorithm>

#include "base/text.h"
#include "cli/tables/suggest.h"
#include "model/names.h"

namespace sheaf::cli {
namespace {

using client::JsonObject;

constexpr std::int64_t kSampleRows = 200;

Result<bool> AnyRowHas(client::Client& client, PathView table, std::string_view name) {
  JsonObject request;
  request.String("AttributesToGet", "__name");
  request.String("FilterExpression", fmt::format("exists(`{}`)", name));
  bool found = false;
  SHEAF_TRY(client.Scan("Query", table, request, 1, [&](Json items) -> Status {
    found |= items.size() > 0;
    return {};
  }));
  return found;
}

}  // namespace

Status CheckColumnsExist(client::Client& client, PathView table, const StoredTable& stored,
                         std::span<const std::string> names) {
  std::vector<std::string> known;
  if (stored.schema) {
    for (const query::Field& field : stored.schema->fields) known.push_back(field.name);
  }
  // No expression can spell a name that holds a backtick.
  const auto is_doubtful = [&](const std::string& name) {
    return !FindSystemAttribute(name) && name.find('`') == std::string::npos &&
           std::ranges::find(known, name) == known.end();
  };
  if (std::ranges::none_of(names, is_doubtful)) return {};

  SHEAF_ASSIGN(
      const AttributeNames sample,
      NamesInRows(client, table, JsonObject().String("AttributesToGet", "*"), kSampleRows));
  if (sample.rows == 0 && !stored.schema) return {};
  for (const std::string& name : sample.names) {
    if (is_doubtful(name)) known.push_back(name);
  }
  for (const std::string& name : names) {
    if (!is_doubtful(name)) continue;
    // In a large table without a schema a rare attribute is normal, and not worth a scan.
    if (!stored.schema && sample.rows == kSampleRows && !Nearest(name, known)) continue;
    SHEAF_ASSIGN(const bool exists, AnyRowHas(client, table, name));
    if (!exists) {
      return Invalid("{} has no column {}{}", table.text(), Quote(name), Alternatives(name, known));
    }
  }
  return {};
}

}  // namespace sheaf::cli

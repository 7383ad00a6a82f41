#include "cli/commands/column_check.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "model/names.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

using client::JsonObject;

constexpr std::int64_t kRowsSearched = 200;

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

// One type for all those whose values compare with each other.
FieldType Comparable(FieldType type) {
  if (IsNumber(type)) return FieldType::kDouble;
  if (IsArray(type)) return FieldType::kBinary;
  return type == FieldType::kDate ? FieldType::kString : type;
}

std::string_view HowToWrite(FieldType type) {
  if (IsNumber(type)) return "write a number, without quotes";
  if (Comparable(type) == FieldType::kString) return "put the value in quotes";
  if (type == FieldType::kBoolean) return "write true or false, without quotes";
  if (type != FieldType::kTimestamp) return "write :v for the value, and pass it with --value";
  return R"(write :t for the time, and pass --value 't={"$time": "2024-01-31T14:30:00Z"}')";
}

}  // namespace

void WarnOfBareDate(std::string_view filter) {
  constexpr std::string_view kShape = "0000-00-00";
  const auto fits = [](char c, char shape) {
    return shape == '0' ? c >= '0' && c <= '9' : c == shape;
  };
  for (std::size_t at = 0; at < filter.size(); ++at) {
    if (filter[at] == '\'' || filter[at] == '"' || filter[at] == '`') {
      at = std::min(filter.find(filter[at], at + 1), filter.size());
    } else if (const auto date = filter.substr(at, kShape.size());
               std::ranges::equal(date, kShape, fits)) {
      return terminal::PrintNotice(
          fmt::format("{0} is a subtraction; for a date, write '{0}'", date));
    }
  }
}

bool TestsPresenceOf(std::string_view filter, std::string_view name) {
  constexpr std::string_view kFunction = "exists";  // It ends if_not_exists too.
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (std::size_t at = 0; (at = filter.find('(', at)) != std::string_view::npos; ++at) {
    const std::string_view before = Trim(filter.substr(0, at));
    if (before.size() < kFunction.size() ||
        !EqualsIgnoringCase(before.substr(before.size() - kFunction.size()), kFunction)) {
      continue;
    }
    const std::string_view argument = Trim(filter.substr(at + 1));
    const std::string_view bare(argument.begin(), std::ranges::find_if_not(argument, is_in_name));
    if (bare == name || argument.starts_with(fmt::format("`{}`", name))) return true;
  }
  return false;
}

void WarnOfMismatchedTypes(const expr::Condition& filter, const Schema& schema) {
  std::set<std::string_view> remarked;
  for (const expr::Constraint& constraint : filter.Constraints()) {
    const Field* const field = schema.Find(constraint.attribute);
    if (field == nullptr || field->type == FieldType::kNull || field->type == FieldType::kJson) {
      continue;
    }
    const auto misfit = std::ranges::find_if(constraint.values, [&](const Value& value) {
      return !value.is_null() && Comparable(FieldTypeOf(value.type())) != Comparable(field->type);
    });
    if (misfit == constraint.values.end() || !remarked.insert(field->name).second) continue;
    terminal::PrintNotice(fmt::format("the {} column {} never matches a value of type {}; {}",
                                      NameOf(field->type), Quote(field->name),
                                      TypeName(misfit->type()), HowToWrite(field->type)));
  }
}

Status CheckColumnsExist(client::Client& client, PathView table,
                         const importing::StoredTable& stored, std::span<const std::string> names,
                         std::string_view remedy) {
  std::vector<std::string> known;
  if (stored.schema) {
    for (const Field& field : stored.schema->fields) known.push_back(field.name);
  }
  // No expression can spell a name that holds a backtick.
  const auto is_doubtful = [&](const std::string& name) {
    return !FindSystemAttribute(name) && name.find('`') == std::string::npos &&
           std::ranges::find(known, name) == known.end();
  };
  if (std::ranges::none_of(names, is_doubtful)) return {};

  SHEAF_ASSIGN(const importing::AttributeNames sample,
               importing::NamesInRows(client, table, JsonObject().String("AttributesToGet", "*"),
                                      kRowsSearched));
  if (sample.rows == 0 && !stored.schema) return {};
  for (const std::string& name : sample.names) {
    if (is_doubtful(name)) known.push_back(name);
  }
  for (const std::string& name : names) {
    if (!is_doubtful(name)) continue;
    // In a large table without a schema a rare attribute is normal, and not worth a scan.
    if (!stored.schema && sample.rows == kRowsSearched && !terminal::Nearest(name, known)) continue;
    SHEAF_ASSIGN(const bool exists, AnyRowHas(client, table, name));
    if (!exists) {
      return Invalid("{} has no column {}{}{}", table.text(), Quote(name),
                     terminal::Alternatives(name, known),
                     terminal::Nearest(name, known) ? "" : remedy);
    }
  }
  return {};
}

}  // namespace sheaf::cli

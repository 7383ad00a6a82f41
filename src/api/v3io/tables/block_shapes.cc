#include "api/v3io/tables/block_shapes.h"

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace sheaf::v3io {
namespace {

using serve::Members;

Result<Shape> ParseShape(Json json, bool is_member);

Status AddStructMembers(Json list, Shape& shape) {
  std::unordered_set<std::string> names;
  return list.ForEachElement([&](Json json) -> Status {
    SHEAF_ASSIGN(Shape member, ParseShape(json, /*is_member=*/true));
    if (!names.insert(member.field.name).second) {
      return Invalid("a struct has two members named {}; rename one", Quote(member.field.name));
    }
    shape.parts.push_back(std::move(member));
    return {};
  });
}

Status ReadValuesShape(const Members& members, std::string_view type_name, Shape& shape) {
  const std::optional<FieldType> type = FindFieldType(type_name);
  if (!type) {
    return Invalid("{} is no type; use a column's, or nanoseconds, list, map or struct",
                   Quote(type_name));
  }
  shape.field.type = *type;
  SHEAF_ASSIGN(const auto scale, members.Int("scale", 0, kLargestScale));
  if (!scale) return {};
  if (type != FieldType::kDecimal) return Invalid("only a decimal has a 'scale'; leave it out");
  shape.field.scale = static_cast<int>(*scale);
  return {};
}

// The limit on nested JSON bounds the recursion.
Result<Shape> ParseShape(Json json, bool is_member) {
  SHEAF_ASSIGN(const Members members, Members::Of(json, "a shape"));
  SHEAF_ASSIGN(const std::string_view type, members.RequiredText("type"));
  SHEAF_ASSIGN(const std::optional<std::string_view> name, members.OptionalText("name"));
  if (name.has_value() != is_member || name.value_or("").size() > limits::kAttributeNameBytes) {
    return Invalid("each member of a struct, and nothing else, has a 'name' of up to {} bytes",
                   limits::kAttributeNameBytes);
  }
  Shape shape{.field = {.name = std::string(name.value_or("")), .type = FieldType::kJson}};
  if (type == "struct") {
    SHEAF_TRY(members.Only({"name", "type", "fields"}));
    shape.kind = Shape::Kind::kStruct;
    SHEAF_ASSIGN(const Json fields, members.RequiredArray("fields", limits::kAttributesPerItem));
    SHEAF_TRY(AddStructMembers(fields, shape));
  } else if (type == "list" || type == "map") {
    SHEAF_TRY(members.Only({"name", "type", "of"}));
    shape.kind = type == "list" ? Shape::Kind::kList : Shape::Kind::kMap;
    if (type == "map") shape.parts.push_back({.field = {.type = FieldType::kString}});
    const std::optional<Json> of = json.Find("of");
    if (!of) return Invalid("a {} needs 'of', the shape of what it holds", type);
    SHEAF_ASSIGN(shape.parts.emplace_back(), ParseShape(*of, /*is_member=*/false));
  } else if (type == "nanoseconds") {
    SHEAF_TRY(members.Only({"name", "type"}));
    shape.kind = Shape::Kind::kNanoseconds;
    shape.field.type = FieldType::kTimestamp;
  } else {
    SHEAF_TRY(members.Only({"name", "type", "scale"}));
    SHEAF_TRY(ReadValuesShape(members, type, shape));
  }
  return shape;
}

Status Reshape(Json json, Shape& column) {
  SHEAF_ASSIGN(Shape shape, ParseShape(json, /*is_member=*/false));
  if (shape.kind == Shape::Kind::kValues || shape.field.type != column.field.type) {
    return Invalid(
        "it does not go with the type {}; a timestamp may be in nanoseconds, and json may be a "
        "list, a map or a struct",
        NameOf(column.field.type));
  }
  column.kind = shape.kind;
  column.parts = std::move(shape.parts);
  return {};
}

}  // namespace

Result<std::vector<Shape>> ShapesMember(const Members& members, std::span<const Field> fields) {
  std::vector<Shape> shapes;
  shapes.reserve(fields.size());
  for (const Field& field : fields) shapes.push_back({.field = field});
  SHEAF_ASSIGN(const std::optional<Json> given, members.Object("Shapes"));
  if (!given) return shapes;

  std::unordered_map<std::string_view, Shape*> by_name;
  for (Shape& shape : shapes) by_name.emplace(shape.field.name, &shape);
  SHEAF_TRY(given->ForEachMember([&](std::string_view name, Json json) -> Status {
    const auto column = by_name.find(name);
    if (column == by_name.end()) {
      return Invalid("Shapes has {}, which is not among the columns; leave it out", Quote(name));
    }
    Status reshaped = Reshape(json, *column->second);
    if (reshaped) return {};
    return Within(fmt::format("the shape of {}", Quote(name)), std::move(reshaped.error()));
  }));
  return shapes;
}

}  // namespace sheaf::v3io
